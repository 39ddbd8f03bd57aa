import type { QueryRunner } from 'typeorm';
import { ForwardMigration } from './forward-migration.js';

const LOTS = `
ALTER TABLE ledgerhook.credit_lots
  ADD COLUMN kind text NOT NULL DEFAULT 'adjustment',
  ADD COLUMN payer text COLLATE "C",
  ADD COLUMN given bigint NOT NULL DEFAULT 0,
  ADD COLUMN taken_back bigint NOT NULL DEFAULT 0,
  ADD COLUMN expired bigint NOT NULL DEFAULT 0,
  ADD COLUMN borrowed json NOT NULL DEFAULT '[]',
  ADD COLUMN expires_at bigint,
  ADD COLUMN expiry_due_at bigint,
  DROP CONSTRAINT credit_lots_remaining_check,
  ADD CONSTRAINT only_a_take_back_makes_debt CHECK (remaining + coalesce(withheld, 0) >= 0);

UPDATE ledgerhook.credit_lots lot SET
  kind = CASE WHEN starts_with(key, 'adjustment:') THEN 'adjustment'
    WHEN starts_with(key, holder || ':') THEN 'purchase' ELSE 'period' END,
  payer = coalesce(
    (SELECT payer FROM ledgerhook.access_sources WHERE id = lot.holder),
    (SELECT customer_id FROM ledgerhook.stripe_objects WHERE id = split_part(lot.key, ':', 1)),
    regexp_replace(holder, '^customer:', '')),
  given = gift.amount, taken_back = CASE WHEN withheld IS NULL THEN 0 ELSE gift.amount END
FROM (SELECT own.id AS lot_id, coalesce(sum(amount), 0) AS amount
      FROM ledgerhook.credit_lots own LEFT JOIN ledgerhook.credit_entries entry
        ON entry.lot = own.key AND entry.name = own.name AND entry.kind IN ('earned', 'adjusted') AND amount > 0
      GROUP BY own.id) gift
WHERE lot.id = lot_id;

ALTER TABLE ledgerhook.credit_lots ALTER COLUMN payer SET NOT NULL, ALTER COLUMN kind DROP DEFAULT;
CREATE INDEX credit_lots_payer ON ledgerhook.credit_lots (payer);
CREATE INDEX credit_lots_expiry ON ledgerhook.credit_lots (expiry_due_at) WHERE expiry_due_at IS NOT NULL;`;

// Each lot of release 0.1.0 gets an earning that gives just what the lot was given.
const EARNINGS = `
CREATE TABLE ledgerhook.credit_earnings (
  key text COLLATE "C" PRIMARY KEY,
  source_id text COLLATE "C" NOT NULL,
  payer text COLLATE "C" NOT NULL,
  is_free boolean NOT NULL,
  -- While no plan names its price: the last policy that was tried.
  unnamed_in integer,
  earning json NOT NULL
);
CREATE INDEX credit_earnings_source ON ledgerhook.credit_earnings (source_id);
CREATE INDEX credit_earnings_free ON ledgerhook.credit_earnings (payer) WHERE is_free;
CREATE INDEX credit_earnings_unnamed ON ledgerhook.credit_earnings (unnamed_in) WHERE unnamed_in IS NOT NULL;

INSERT INTO ledgerhook.credit_earnings (key, source_id, payer, is_free, earning)
SELECT key, holder, payer, false, json_build_object(
  'key', key, 'sourceId', holder, 'payer', payer, 'isLegacy', true, 'paidAt', 0, 'endedAt', NULL,
  'item', json_build_object(
    'price', coalesce(price, ''), 'product', NULL, 'lookupKey', NULL, 'quantity', coalesce(quantity, 1)),
  'period', CASE WHEN kind = 'period' THEN json_build_object(
    'invoice', split_part(key, ':', 1), 'direction', 'charge', 'isProration', false, 'isFree', false,
    'isHeld', false, 'start', coalesce(starts, 0), 'wholeStart', coalesce(starts, 0), 'end', coalesce(ends, 0)) END,
  'reversals', CASE WHEN is_withheld THEN '["unpaid"]' ELSE '[]' END::json,
  'refundedShare', 0,
  'award', json_build_object('plan', '', 'gives', gives, 'takenBackBy',
    CASE WHEN is_withheld THEN '["refund", "dispute_open", "dispute_lost", "unpaid"]' END::json))
FROM (
  SELECT key, min(holder) AS holder, min(payer) AS payer, min(kind) AS kind,
    bool_or(withheld IS NOT NULL) AS is_withheld,
    json_agg(json_build_object('name', name, 'amount', given, 'isPerUnit', false, 'expiresAt', NULL)) AS gives
  FROM ledgerhook.credit_lots WHERE kind <> 'adjustment' GROUP BY key
) lot, LATERAL (
  SELECT min(line ->> 'price') AS price, sum((line ->> 'quantity')::bigint) AS quantity,
    min((line ->> 'periodStart')::bigint) AS starts, max((line ->> 'periodEnd')::bigint) AS ends
  FROM ledgerhook.stripe_objects invoice, json_array_elements(invoice.facts -> 'lines') line
  WHERE invoice.id = split_part(lot.key, ':', 1) AND line ->> 'proration' = 'false'
    AND lot.key = concat_ws(':', invoice.id, line ->> 'price', line ->> 'periodStart')
) billed;`;

const SPENDING = `
ALTER TABLE ledgerhook.allowance_use
  ADD COLUMN carried bigint NOT NULL DEFAULT 0,
  ADD COLUMN overage bigint NOT NULL DEFAULT 0,
  ADD COLUMN trial_used bigint NOT NULL DEFAULT 0;

ALTER TABLE ledgerhook.credit_spends ALTER COLUMN balance DROP NOT NULL,
  ADD COLUMN overage bigint NOT NULL DEFAULT 0,
  ADD COLUMN reservation text;

CREATE INDEX credit_entries_at ON ledgerhook.credit_entries USING brin (at);

CREATE TABLE ledgerhook.credit_reservations (
  id text COLLATE "C" PRIMARY KEY,
  customer text COLLATE "C" NOT NULL,
  filed_under text COLLATE "C" NOT NULL,
  name text NOT NULL,
  key text NOT NULL,
  amount bigint NOT NULL,
  parts json NOT NULL,
  expires_at_ms bigint NOT NULL,
  settlement json
);
CREATE INDEX credit_reservations_unsettled ON ledgerhook.credit_reservations (filed_under, expires_at_ms)
  WHERE settlement IS NULL;

-- What the last credits.low message said: 1 for low, 2 for empty.
CREATE TABLE ledgerhook.credit_notices (
  customer text COLLATE "C" NOT NULL,
  name text COLLATE "C" NOT NULL,
  level smallint NOT NULL,
  PRIMARY KEY (customer, name)
);

-- A row is the lock on a customer's credits, and its token names the one copy in memory that is
-- current. A crash or a failover empties an unlogged table, and so outdates every copy.
CREATE UNLOGGED TABLE ledgerhook.credit_locks (
  customer text COLLATE "C" PRIMARY KEY,
  token bigint NOT NULL
) WITH (fillfactor = 70);`;

// A function, because PostgreSQL keeps its plans, which a prepared statement cannot rely on behind
// a pooler. The plans are made once, perhaps while the tables are empty, so they must use the indexes.
// It reads two tables of libs/entitlements. Its caller, in credits' accounts.store.ts, says why.
const WRITE = `
CREATE FUNCTION ledgerhook.write_credits(
  copy_generation integer, copy_ids text[], copy_tokens bigint[], copy_stamps bigint[],
  new_key_ids text[], new_keys text[], new_key_tokens bigint[],
  draw_lots bigint[], draw_amounts bigint[],
  entry_at timestamptz, entry_holders text[], entry_names text[], entry_kinds text[], entry_lots text[],
  entry_amounts bigint[], entry_references text[],
  spend_customers text[], spend_keys text[], spend_names text[], spend_amounts bigint[],
  spend_balances bigint[], spend_overages bigint[], spend_reservations text[],
  uses json,
  reserved_ids text[], reserved_customers text[], reserved_under text[], reserved_names text[],
  reserved_keys text[], reserved_amounts bigint[], reserved_expiries bigint[], reserved_parts json,
  settled_ids text[], settlements json,
  OUT latest_stamp bigint, OUT outdated bigint[]
) LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_hashjoin = off
SET enable_mergejoin = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
  latest_generation integer;
  setting text;
BEGIN
  SELECT (SELECT coalesce(max(stamp), 0) FROM ledgerhook.customer_access),
    (SELECT coalesce(max(generation), 0) FROM ledgerhook.policies)
  INTO latest_stamp, latest_generation;
  outdated := '{}';

  -- Without copies, the caller has a transaction that holds the locks.
  IF copy_ids IS NOT NULL THEN
    setting := set_config('lock_timeout', '200ms', true);
    IF current_setting('synchronous_commit') = 'off' THEN
      setting := set_config('synchronous_commit', 'on', true);
    END IF;
    outdated := ARRAY(
      SELECT held.token FROM unnest(copy_ids, copy_tokens, copy_stamps) AS held(id, token, stamp)
      WHERE copy_generation <> latest_generation
        OR held.token IS DISTINCT FROM
          (SELECT token FROM ledgerhook.credit_locks WHERE customer = held.id FOR UPDATE SKIP LOCKED)
        OR held.stamp < latest_stamp
          AND held.stamp < (SELECT stamp FROM ledgerhook.customer_access WHERE customer = held.id)
      UNION ALL
      SELECT fresh.token FROM unnest(new_key_ids, new_keys, new_key_tokens) AS fresh(id, key, token)
      WHERE (SELECT true FROM ledgerhook.credit_spends WHERE customer = fresh.id AND key = fresh.key));
    IF outdated <> '{}' THEN RETURN; END IF;
  END IF;

  IF draw_lots IS NOT NULL THEN
    UPDATE ledgerhook.credit_lots lot SET remaining = remaining - draw.amount
    FROM unnest(draw_lots, draw_amounts) AS draw(lot, amount) WHERE lot.id = draw.lot;
  END IF;
  IF entry_holders IS NOT NULL THEN
    INSERT INTO ledgerhook.credit_entries (at, holder, name, kind, lot, amount, reference)
    SELECT entry_at, unnest(entry_holders), unnest(entry_names), unnest(entry_kinds),
      unnest(entry_lots), unnest(entry_amounts), unnest(entry_references);
  END IF;
  IF spend_customers IS NOT NULL THEN
    INSERT INTO ledgerhook.credit_spends (customer, key, name, amount, balance, overage, reservation)
    SELECT unnest(spend_customers), unnest(spend_keys), unnest(spend_names), unnest(spend_amounts),
      unnest(spend_balances), unnest(spend_overages), unnest(spend_reservations);
  END IF;
  IF uses IS NOT NULL THEN
    INSERT INTO ledgerhook.allowance_use (holder, name, every, used, last_used_at, carried, overage, trial_used)
    SELECT * FROM json_to_recordset(uses) AS given(holder text, name text, every text, used bigint,
      "lastUsedAt" bigint, carried bigint, overage bigint, "trialUsed" bigint)
    ON CONFLICT (holder, name, every) DO UPDATE SET used = excluded.used, last_used_at = excluded.last_used_at,
      carried = excluded.carried, overage = excluded.overage, trial_used = excluded.trial_used;
  END IF;
  IF reserved_ids IS NOT NULL THEN
    INSERT INTO ledgerhook.credit_reservations (id, customer, filed_under, name, key, amount, expires_at_ms, parts)
    SELECT unnest(reserved_ids), unnest(reserved_customers), unnest(reserved_under), unnest(reserved_names),
      unnest(reserved_keys), unnest(reserved_amounts), unnest(reserved_expiries), json_array_elements(reserved_parts);
  END IF;
  IF settled_ids IS NOT NULL THEN
    UPDATE ledgerhook.credit_reservations reservation SET settlement = given.settlement
    FROM (SELECT unnest(settled_ids) AS id, json_array_elements(settlements) AS settlement) given
    WHERE reservation.id = given.id;
  END IF;
END $$;`;

/** Debt, expiry, rollover, overage and reservations. What release 0.1.0 stored keeps its values. */
export class CreditLedger1800300000000 extends ForwardMigration {
  async up(runner: QueryRunner): Promise<void> {
    for (const statements of [LOTS, EARNINGS, SPENDING, WRITE]) await runner.query(statements);
  }
}
