import type { QueryRunner } from 'typeorm';
import { ForwardMigration } from './forward-migration.js';

// The audit log was also the store of idempotency keys, and a rate limiter.
const REQUESTS = `
CREATE TABLE ledgerhook.idempotency_keys (
  key text COLLATE "C" NOT NULL,
  customer text COLLATE "C" NOT NULL,
  action text NOT NULL,
  subject text NOT NULL,
  request json NOT NULL,
  reply json,
  PRIMARY KEY (key, customer, action)
);
INSERT INTO ledgerhook.idempotency_keys
  SELECT request_key, customer, action, subject, detail FROM ledgerhook.audit_log
  WHERE request_key IS NOT NULL;
DROP INDEX ledgerhook.audit_log_request;

CREATE TABLE ledgerhook.rate_limited_calls (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  action text NOT NULL,
  subject text COLLATE "C" NOT NULL,
  at timestamptz NOT NULL
);
`;

const DIFFERENCES = `
ALTER TABLE ledgerhook.differences ADD COLUMN customer text COLLATE "C", ADD COLUMN note text,
  ADD COLUMN found_again_by bigint[];
CREATE INDEX differences_found_again ON ledgerhook.differences USING gin (found_again_by)
  WHERE found_again_by IS NOT NULL;

UPDATE ledgerhook.differences SET customer = CASE WHEN type = 'customer' THEN object.id ELSE customer_id END
  FROM ledgerhook.stripe_objects object WHERE object.id = object_id;
UPDATE ledgerhook.differences SET note = entry.note FROM ledgerhook.audit_log entry
  WHERE state = 'dismissed' AND action IN ('dismiss_difference', 'resolve_alert')
    AND subject = object_id AND at = closed_at;

ALTER TABLE ledgerhook.reconciliations DROP CONSTRAINT reconciliations_state_check,
  ADD CHECK (state IN ('running', 'completed', 'partial', 'failed', 'canceled'));
`;

/** What operators' requests leave behind: their keys, their notes on differences, and canceled runs. */
export class OperatorRecords1800700000000 extends ForwardMigration {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(REQUESTS + DIFFERENCES);
  }
}
