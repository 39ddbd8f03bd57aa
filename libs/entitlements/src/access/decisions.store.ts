import { Columns, type Queryable, type Transaction } from '@ledgerhook/platform';
import type { AccessWindow } from '../lookup/answers.js';

export interface CustomerAccess {
  id: string;
  version: number;
  /** A digest of the access that the last message told of. */
  announced: string | null;
  /** When it may next change by time alone, in Unix seconds. */
  nextChangeAt: number | null;
}

/** What the service decided at the time. It is never changed, whatever it learns later. */
export interface Decision {
  customer: string;
  version: number;
  generation: number;
  evidence: string[];
  windows: AccessWindow[];
}

export function loadCustomerAccess(
  database: Queryable,
  customers: readonly string[],
): Promise<CustomerAccess[]> {
  return database.query(
    `SELECT customer AS id, version, announced, next_change_at AS "nextChangeAt"
     FROM ledgerhook.customer_access WHERE customer = ANY($1)`,
    [customers],
  );
}

export function selectCustomersDueToChange(now: number, limit: number): string {
  return `SELECT customer FROM ledgerhook.customer_access WHERE next_change_at <= ${now}
    ORDER BY next_change_at LIMIT ${limit}`;
}

const CUSTOMERS = new Columns<CustomerAccess>({
  customer: ['text', (row) => row.id],
  version: ['bigint', (row) => row.version],
  announced: ['text', (row) => row.announced],
  next_change_at: ['bigint', (row) => row.nextChangeAt],
});

const DECISIONS = new Columns<Decision>({
  customer: ['text', (row) => row.customer],
  version: ['bigint', (row) => row.version],
  generation: ['int', (row) => row.generation],
  evidence: ['json', (row) => row.evidence],
  windows: ['json', (row) => row.windows],
});

/** Each customer gets a new stamp. Under the apply lock, stamps rise in the order of commits. */
export async function saveDecisions(
  tx: Transaction,
  customers: readonly CustomerAccess[],
  decisions: readonly Decision[],
  now: Date,
): Promise<void> {
  await tx.query(
    `WITH versions AS (
       INSERT INTO ledgerhook.customer_access (${CUSTOMERS.names}) ${CUSTOMERS.select(2)}
       ON CONFLICT (customer) DO UPDATE SET ${CUSTOMERS.allReplacedBut('customer')}, stamp = excluded.stamp
     )
     INSERT INTO ledgerhook.access_decisions (decided_at, ${DECISIONS.names})
     SELECT $1, * FROM (${DECISIONS.select(2 + CUSTOMERS.count)}) decision`,
    [now, ...CUSTOMERS.parametersOf(customers), ...DECISIONS.parametersOf(decisions)],
  );
}

/** For the next customers after this id, each of whom keeps the newest decision. Gives the last id, or null. */
export async function removeOldDecisions(
  tx: Transaction,
  after: string,
  before: Date,
): Promise<string | null> {
  const [row] = await tx.query<{ last: string | null }>(
    `WITH next AS (
       SELECT customer, max(version) AS newest FROM ledgerhook.access_decisions
       WHERE customer > $1 GROUP BY customer ORDER BY customer LIMIT 500
     ), removed AS (
       DELETE FROM ledgerhook.access_decisions old USING next
       WHERE old.customer = ANY(ARRAY(SELECT customer FROM next)) AND old.customer = next.customer
         AND version < newest AND decided_at < $2
     )
     SELECT max(customer) AS last FROM next`,
    [after, before],
  );
  return row!.last;
}
