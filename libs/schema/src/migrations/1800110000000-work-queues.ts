import type { QueryRunner } from 'typeorm';
import { ForwardMigration } from './forward-migration.js';

const CHANGES = `
-- A claim now puts off the due time. A fetch that was claimed when the service stopped is due at once.
ALTER TABLE ledgerhook.stripe_reads DROP COLUMN leased_until, ADD COLUMN lease uuid;
ALTER TABLE ledgerhook.payouts ADD COLUMN lease uuid;
ALTER TABLE ledgerhook.stripe_operations ADD COLUMN lease uuid, ALTER COLUMN due_at DROP NOT NULL;
ALTER TABLE ledgerhook.reconciliations ADD COLUMN failures integer NOT NULL DEFAULT 0,
  ALTER COLUMN not_before DROP NOT NULL, ALTER COLUMN not_before SET DEFAULT 'epoch';

CREATE TABLE ledgerhook.reconciliation_schedule (
  only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
  scheduled_through timestamptz NOT NULL
);
INSERT INTO ledgerhook.reconciliation_schedule (scheduled_through)
  SELECT coalesce(max(scheduled_through), 'epoch') FROM ledgerhook.installation;
ALTER TABLE ledgerhook.installation DROP COLUMN scheduled_through;

CREATE TABLE ledgerhook.import_state (
  only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
  cutoff bigint NOT NULL,
  importing boolean NOT NULL
);
INSERT INTO ledgerhook.import_state (cutoff, importing)
  SELECT import_cutoff, importing FROM ledgerhook.policies WHERE import_cutoff IS NOT NULL
  ORDER BY generation DESC LIMIT 1;
ALTER TABLE ledgerhook.policies DROP COLUMN import_cutoff, DROP COLUMN importing;

-- Billing now fills payout_news itself when it saves a payout.
DROP FUNCTION IF EXISTS ledgerhook.note_payout() CASCADE;
`;

// Changes of access are sent first, and a newer one replaces one that is still waiting.
const DELIVERY_PRIORITIES = `
ALTER TABLE ledgerhook.deliveries
  ADD COLUMN priority smallint NOT NULL DEFAULT 2, ADD COLUMN subject text COLLATE "C";
UPDATE ledgerhook.deliveries SET priority = 1, subject = data ->> 'customer'
FROM ledgerhook.outbox_events message
WHERE message.id = message_id AND state = 'pending' AND type = 'entitlements.changed';
DROP INDEX ledgerhook.deliveries_due;
CREATE INDEX deliveries_due ON ledgerhook.deliveries (priority, destination_id, next_attempt_at, id)
  WHERE next_attempt_at IS NOT NULL;
CREATE INDEX deliveries_subject ON ledgerhook.deliveries (subject, destination_id, id)
  WHERE subject IS NOT NULL;`;

/** Lets every table of work be claimed in the same way, and gives the schedule and the import their own tables. */
export class WorkQueues1800110000000 extends ForwardMigration {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(CHANGES + DELIVERY_PRIORITIES);
  }
}
