import type { MirroredObject } from '@ledgerhook/billing';
import {
  pageOf,
  WorkTable,
  type Clock,
  type Page,
  type PageQuery,
  type Queryable,
  type Transaction,
} from '@ledgerhook/platform';
import { Raw } from 'typeorm';
import type { BankMatch, Match } from '../matching/match.js';
import { Payout } from './payout.entity.js';

export const ITEMISING_JOB = 'payout-itemising';

export const PAYOUTS_TO_ITEMISE = new WorkTable<string>({
  table: 'ledgerhook.payouts',
  id: { column: 'id', type: 'text' },
  dueAt: 'itemise_at',
  failures: 'postponements',
  // A step makes one call to Stripe, which times out after 10 seconds.
  leaseMs: 20_000,
  retry: { firstMs: 1000, mostMs: 20_000 },
});

/**
 * Copies payouts from the mirror. An automatic payout is due for itemising while it is paid. If it
 * fails in the meantime, its lease is dropped, so that a step in progress cannot make it due again.
 */
export async function savePayouts(
  tx: Transaction,
  clock: Clock,
  payouts: MirroredObject<'payout'>[],
): Promise<void> {
  const rows = payouts.map(({ id, account, facts, links, asOf }) => ({
    ...facts,
    id,
    account,
    created: facts.created ?? asOf,
    traceId: links.traceId,
    descriptor: links.descriptor,
  }));
  await tx.query(
    `INSERT INTO ledgerhook.payouts (id, account, status, amount, currency, created, arrival_date,
       automatic, failure_code, trace_id, descriptor, itemise_at)
     SELECT id, account, status, amount, lower(currency), created,
       (to_timestamp("arrivalDate") AT TIME ZONE 'UTC')::date, automatic, "failureCode", "traceId", descriptor,
       CASE WHEN status = 'paid' AND automatic THEN ${clock.inSql()} END
     FROM json_to_recordset($1) AS payout(id text, account text, status text, amount bigint, currency text,
       created bigint, "arrivalDate" bigint, automatic boolean, "failureCode" text, "traceId" text, descriptor text)
     ON CONFLICT (id) DO UPDATE SET status = excluded.status, amount = excluded.amount,
       currency = excluded.currency, created = excluded.created, arrival_date = excluded.arrival_date,
       automatic = excluded.automatic, failure_code = excluded.failure_code, trace_id = excluded.trace_id,
       descriptor = excluded.descriptor,
       lease = CASE WHEN excluded.itemise_at IS NOT NULL THEN payouts.lease END,
       itemise_at = CASE WHEN payouts.itemisation = 'pending' AND excluded.itemise_at IS NOT NULL
         THEN coalesce(payouts.itemise_at, excluded.itemise_at) END`,
    [JSON.stringify(rows)],
  );
}

/** Newest first. */
export async function findPayouts(
  database: Queryable,
  { limit, cursor }: PageQuery,
  bankMatch?: BankMatch,
): Promise<Page<Payout>> {
  const afterCursor = Raw(
    () => '(created, seq) < (SELECT created, seq FROM ledgerhook.payouts WHERE seq = :cursor)',
    { cursor },
  );
  const rows = await database.repository(Payout).find({
    where: { ...(bankMatch && { bankMatch }), ...(cursor && { seq: afterCursor }) },
    order: { created: 'DESC', seq: 'DESC' },
    take: limit + 1,
  });
  return pageOf(rows, limit, ({ seq }) => seq);
}

/** One statement for all, because importing a bank statement can match thousands of payouts. */
export async function saveMatches(
  tx: Transaction,
  matches: (Match & { id: string })[],
): Promise<void> {
  if (matches.length === 0) return;
  await tx.query(
    `UPDATE ledgerhook.payouts SET bank_match = "bankMatch", matched_by = "matchedBy", line_ids = "lineIds"
     FROM json_to_recordset($1) AS match(id text, "bankMatch" text, "matchedBy" text, "lineIds" json)
     WHERE payouts.id = match.id`,
    [JSON.stringify(matches)],
  );
}

/** A migration that changes the rules of matching marks the payouts, and this finds one of them. */
export const OUTDATED_MATCHES_DUE =
  'SELECT id FROM ledgerhook.payouts WHERE needs_matching LIMIT 1';

export async function clearOutdated(tx: Transaction): Promise<void> {
  await tx.query('UPDATE ledgerhook.payouts SET needs_matching = false WHERE needs_matching');
}
