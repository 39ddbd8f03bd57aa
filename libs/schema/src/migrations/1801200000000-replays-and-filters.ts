import type { QueryRunner } from 'typeorm';
import { ForwardMigration } from './forward-migration.js';

const REPLAYS = `
ALTER TABLE ledgerhook.event_states ADD COLUMN was_replayed boolean NOT NULL DEFAULT false,
  ADD COLUMN bulk_replay_at timestamptz;
CREATE INDEX event_states_bulk_replay ON ledgerhook.event_states (bulk_replay_at) WHERE bulk_replay_at IS NOT NULL;
ALTER TABLE ledgerhook.deliveries ADD COLUMN bulk_replay_at timestamptz;
CREATE INDEX deliveries_bulk_replay ON ledgerhook.deliveries (bulk_replay_at) WHERE bulk_replay_at IS NOT NULL;
`;

const FILTERS = `
CREATE INDEX stripe_events_type ON ledgerhook.stripe_events (type);
CREATE INDEX stripe_events_received ON ledgerhook.stripe_events
  USING brin (received_at) WITH (autosummarize = on);
CREATE INDEX event_states_outcome ON ledgerhook.event_states (outcome, seq) WHERE outcome IS NOT NULL;
-- One entry for each outcome that occurs in a batch, and none for each event.
CREATE INDEX batch_results_outcomes ON ledgerhook.batch_results USING gin (jsonb_path_query_array(results, '$.*[0]'));
`;

const DESTINATION_NAMES = `ALTER TABLE ledgerhook.destinations ADD COLUMN name text, ADD COLUMN position integer;`;

// Earlier releases left an unreadable event dead after its object had been fetched.
const SETTLED_EVENTS = `
UPDATE ledgerhook.event_states own SET state = 'ignored', outcome = NULL, reason = 'settled_by_fetch'
FROM ledgerhook.stripe_events event JOIN ledgerhook.stripe_objects object ON object.id = event.object_id
WHERE own.seq = event.seq AND own.state = 'dead' AND own.reason ~ '^The [a-z0-9_. ]+ (lacks|has a bad) '
  AND to_timestamp(object.read_at / 1000.0) >= event.received_at;
`;

/** Records replays, indexes the inbox for its filters, and names destinations. */
export class ReplaysAndFilters1801200000000 extends ForwardMigration {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(REPLAYS + FILTERS + DESTINATION_NAMES + SETTLED_EVENTS);
  }
}
