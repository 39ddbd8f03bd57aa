import { LATEST_GENERATION } from '@ledgerhook/entitlements';
import { Columns, type Transaction } from '@ledgerhook/platform';
import type { StoredEarning } from './earning.js';

/** The earnings of these sources. Free time earns once for a payer, so their payers' other free subscriptions come too. */
export async function loadEarnings(
  tx: Transaction,
  sourceIds: readonly string[],
  payers: readonly string[],
): Promise<StoredEarning[]> {
  const rows = await tx.query<{ earning: StoredEarning }>(
    `SELECT earning FROM ledgerhook.credit_earnings WHERE source_id = ANY($1 || ARRAY(
       SELECT source_id::text FROM ledgerhook.credit_earnings WHERE is_free AND payer = ANY($2 || ARRAY(
         SELECT payer::text FROM ledgerhook.credit_earnings WHERE source_id = ANY($1) AND is_free))))`,
    [sourceIds, payers],
  );
  return rows.map(({ earning }) => earning);
}

const EARNINGS = new Columns<{ earning: StoredEarning; generation: number }>({
  key: ['text', ({ earning }) => earning.key],
  source_id: ['text', ({ earning }) => earning.sourceId],
  payer: ['text', ({ earning }) => earning.payer],
  is_free: ['boolean', ({ earning }) => earning.period?.isFree ?? false],
  unnamed_in: ['int', ({ earning, generation }) => (earning.award ? null : generation)],
  earning: ['json', ({ earning }) => earning],
});

export async function saveEarnings(
  tx: Transaction,
  earnings: readonly StoredEarning[],
  generation: number,
): Promise<void> {
  await tx.query(
    `INSERT INTO ledgerhook.credit_earnings (${EARNINGS.names}) ${EARNINGS.select()}
     ON CONFLICT (key) DO UPDATE SET ${EARNINGS.allReplacedBut('key', 'source_id')}`,
    EARNINGS.parametersOf(earnings.map((earning) => ({ earning, generation }))),
  );
}

/** The keys of earnings whose price no plan named, and that the policy in force has not been tried on. */
export function earningsToName(limit: number): string {
  return `SELECT key FROM ledgerhook.credit_earnings WHERE unnamed_in < ${LATEST_GENERATION}
    ORDER BY unnamed_in LIMIT ${limit}`;
}

/** For prices that no plan named: marks their earnings to be tried again, and returns their keys. */
export async function markUntried(tx: Transaction, prices: readonly string[]): Promise<string[]> {
  const rows = await tx.query<{ key: string }>(
    `UPDATE ledgerhook.credit_earnings SET unnamed_in = -1
     WHERE unnamed_in IS NOT NULL AND earning -> 'item' ->> 'price' = ANY($1) RETURNING key`,
    [prices],
  );
  return rows.map(({ key }) => key);
}

/** Notes that this policy has been tried on them, and gives their sources. */
export async function markTried(
  tx: Transaction,
  keys: readonly string[],
  generation: number,
): Promise<string[]> {
  const rows = await tx.query<{ source: string }>(
    `UPDATE ledgerhook.credit_earnings SET unnamed_in = $2 WHERE key = ANY($1) AND unnamed_in < $2
     RETURNING source_id AS source`,
    [keys, generation],
  );
  return rows.map(({ source }) => source);
}
