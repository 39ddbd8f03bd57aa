import type { QueryRunner } from 'typeorm';
import { ForwardMigration } from './forward-migration.js';

// No stored event is rewritten: an older one keeps its payload in its row, and its state row.
const TABLES = `
ALTER TABLE ledgerhook.stripe_events ADD COLUMN batch_id bigint, ADD COLUMN bytes integer,
  ADD COLUMN is_payload_in_batch boolean NOT NULL DEFAULT false;
CREATE SEQUENCE ledgerhook.batch_ids;

-- The payloads that were stored together, as one value that is already compressed.
CREATE TABLE ledgerhook.batch_payloads (
  batch_id bigint PRIMARY KEY,
  seqs bigint[] NOT NULL,
  payloads bytea NOT NULL
);
ALTER TABLE ledgerhook.batch_payloads ALTER COLUMN payloads SET STORAGE EXTERNAL;

-- { seq: [outcome, rule, time] } for the events that were applied at their first attempt.
CREATE TABLE ledgerhook.batch_results (batch_id bigint PRIMARY KEY, results jsonb NOT NULL);

-- Each pending event is in exactly one row. A row's id is the lowest of its seqs.
CREATE TABLE ledgerhook.pending_batches (
  id bigint PRIMARY KEY,
  seqs bigint[] NOT NULL,
  bytes bigint NOT NULL,
  due_at timestamptz NOT NULL,
  lease uuid,
  receipt uuid,
  crashes integer NOT NULL DEFAULT 0,
  is_isolated boolean NOT NULL DEFAULT false,
  deferred_customer text COLLATE "C"
) WITH (vacuum_truncate = false);
CREATE INDEX pending_batches_ordinary ON ledgerhook.pending_batches (due_at, id)
  WHERE lease IS NULL AND NOT is_isolated AND deferred_customer IS NULL;
CREATE INDEX pending_batches_isolated ON ledgerhook.pending_batches (due_at, id)
  WHERE lease IS NOT NULL OR is_isolated;
CREATE INDEX pending_batches_deferred ON ledgerhook.pending_batches (deferred_customer, id)
  WHERE deferred_customer IS NOT NULL;

-- Without these columns, a worker of an earlier release can no longer claim events.
ALTER TABLE ledgerhook.event_states DROP COLUMN lease, DROP COLUMN leased_until,
  DROP COLUMN leased_alone, ALTER COLUMN bytes DROP NOT NULL, RESET (fillfactor);

-- Most updates of an object change an indexed column, so room that is kept for them is wasted.
ALTER TABLE ledgerhook.stripe_objects RESET (fillfactor);

-- Small events that have not been tried go in hundreds, and each of the others alone.
INSERT INTO ledgerhook.pending_batches (id, seqs, bytes, due_at)
SELECT min(seq), array_agg(seq ORDER BY seq), sum(bytes), min(next_attempt_at)
FROM ledgerhook.event_states WHERE state = 'pending'
GROUP BY seq / 100, CASE WHEN outcome IS NOT NULL OR bytes > 100000 THEN seq END;

-- Erasure used to follow new events from behind. It still owes those that it had not reached.
INSERT INTO ledgerhook.events_to_inspect
SELECT seq FROM ledgerhook.erasure_progress JOIN ledgerhook.stripe_events ON seq > queued_through
WHERE payload IS NOT NULL AND NOT is_erased AND (customer_id IS NULL AND seq > owed_through
  OR EXISTS (SELECT FROM ledgerhook.erased_ids WHERE id IN (customer_id, object_id)))
ON CONFLICT DO NOTHING;

DROP VIEW ledgerhook.inbox;
CREATE VIEW ledgerhook.inbox AS
  SELECT seq, provider, account, event_id, mode, type, object_id, event.customer_id, request_id,
    created_at, received_at, secret_fingerprint, reason, next_attempt_at, reconciliation_id,
    coalesce(was_missed, false) AS was_missed,
    coalesce(failures, 0) AS failures,
    coalesce(event.bytes, own.bytes) AS bytes,
    CASE WHEN state IS NULL THEN batch_id END AS result_batch_id,
    coalesce(state, CASE WHEN result IS NULL THEN 'pending' ELSE 'processed' END) AS state,
    CASE WHEN state IS NULL THEN result ->> 0 ELSE outcome END AS outcome,
    CASE WHEN state IS NULL THEN (result ->> 2)::timestamptz ELSE finished_at END AS finished_at,
    coalesce(attempts, CASE WHEN result IS NULL THEN '[]' ELSE jsonb_build_array(
      jsonb_build_object('outcome', result -> 0, 'rule', result -> 1, 'at', result -> 2)) END) AS attempts,
    (SELECT coalesce(sum(deliveries), 0) FROM ledgerhook.duplicate_deliveries duplicate
     WHERE duplicate.event_id = event.event_id AND duplicate.account = event.account) AS duplicates
  FROM ledgerhook.stripe_events event
    LEFT JOIN ledgerhook.event_states own USING (seq)
    LEFT JOIN ledgerhook.batch_results USING (batch_id),
    LATERAL (SELECT results -> seq::text AS result) in_batch;
`;

const INTAKE_LOCK = `${0x4c_45_44_47}, hashtext('intake')`;

// A function keeps its plan, also behind a pooler, and planning this costs as much as 15 events.
// A new batch is due at the epoch, which puts it ahead of retries and bulk replays.
const FUNCTIONS = `
DROP FUNCTION ledgerhook.store_deliveries;
CREATE FUNCTION ledgerhook.store_batch(deliveries jsonb, packed bytea, received timestamptz,
  key_id text, mentioned_ids text, batch_receipt uuid,
  OUT batch bigint, OUT new_seqs json, OUT erased json, OUT known json)
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
BEGIN
  batch := nextval('ledgerhook.batch_ids');
  PERFORM pg_advisory_xact_lock_shared(${INTAKE_LOCK});
  IF (SELECT min(id) FROM ledgerhook.erased_ids) IS NOT NULL THEN
    SELECT json_agg(id) INTO erased FROM ledgerhook.erased_ids
    WHERE id = ANY(ARRAY(SELECT jsonb_path_query(mentioned_ids::jsonb, '$[*][*]') #>> '{}'));
    IF erased IS NOT NULL THEN RETURN; END IF;
  END IF;

  WITH delivery AS MATERIALIZED (
    SELECT *, (SELECT true FROM ledgerhook.stripe_events
               WHERE event_id = given.id AND account = given.account) AS is_known
    FROM ROWS FROM (jsonb_to_recordset(deliveries) AS (account text, id text, mode text, type text,
      object text, customer text, request text, created bigint, secret text, length int, copies int,
      ignored text, reconciliation bigint, missed boolean, stripped boolean)) WITH ORDINALITY AS given
  ), verdict AS (
    SELECT json_agg(ordinality) AS positions FROM delivery WHERE is_known
  ), stored AS (
    INSERT INTO ledgerhook.stripe_events (account, event_id, mode, type, object_id, customer_id,
      request_id, created_at, received_at, secret_fingerprint, payload_key, batch_id, bytes,
      is_payload_in_batch)
    SELECT account, id, mode, type, object, customer, request, to_timestamp(created), received,
      secret, key_id, batch, length, true
    FROM delivery WHERE (SELECT positions IS NULL FROM verdict)
    RETURNING seq
  ), all_stored AS (
    SELECT array_agg(seq ORDER BY seq) AS seqs FROM stored HAVING count(*) > 0
  ), outcome AS NOT MATERIALIZED (
    SELECT seqs[ordinality] AS seq, delivery.* FROM all_stored, delivery
  ), payloads AS (
    INSERT INTO ledgerhook.batch_payloads SELECT batch, seqs, packed FROM all_stored
  ), pending AS (
    INSERT INTO ledgerhook.pending_batches (id, seqs, bytes, due_at, receipt)
    SELECT min(seq), array_agg(seq), sum(length), 'epoch', batch_receipt
    FROM outcome WHERE ignored IS NULL HAVING count(*) > 0
  ), exceptions AS (
    INSERT INTO ledgerhook.event_states (seq, reconciliation_id, was_missed, state, reason,
      next_attempt_at, finished_at)
    SELECT seq, reconciliation, missed IS TRUE,
      CASE WHEN ignored IS NULL THEN 'pending' ELSE 'ignored' END, ignored,
      CASE WHEN ignored IS NULL THEN 'epoch'::timestamptz END,
      CASE WHEN ignored IS NOT NULL THEN received END
    FROM outcome WHERE ignored IS NOT NULL OR reconciliation IS NOT NULL
  ), to_inspect AS (
    INSERT INTO ledgerhook.events_to_inspect SELECT seq FROM outcome WHERE stripped
  ), repeated AS (
    INSERT INTO ledgerhook.duplicate_deliveries (event_id, account, deliveries, received_at)
    SELECT id, account, copies - (is_known IS NULL)::int, received FROM delivery, verdict
    WHERE reconciliation IS NULL AND (is_known OR copies > 1 AND positions IS NULL)
  )
  SELECT (SELECT to_json(seqs) FROM all_stored), positions INTO new_seqs, known FROM verdict;
END $$;

-- Waits for the batches that are being stored, and gives the last seq. It is one statement, so
-- that a process which freezes cannot keep webhooks waiting.
CREATE FUNCTION ledgerhook.await_intake() RETURNS bigint LANGUAGE plpgsql SET lock_timeout = '1s' AS $$
BEGIN
  PERFORM pg_advisory_xact_lock(${INTAKE_LOCK});
  RETURN (SELECT coalesce(max(seq), 0) FROM ledgerhook.stripe_events);
END $$;
`;

/** Makes the batch the unit in which events are stored and claimed. */
export class EventBatches1800400000000 extends ForwardMigration {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(TABLES + FUNCTIONS);
  }
}
