import type { QueryRunner } from 'typeorm';
import { ForwardMigration } from './forward-migration.js';

const UNLESS_RETENTION = `FOR EACH STATEMENT
  WHEN (current_setting('ledgerhook.retention', true) IS DISTINCT FROM 'on')
  EXECUTE FUNCTION ledgerhook.refuse_change()`;

const TRIGGERS = `
CREATE OR REPLACE TRIGGER append_only
  BEFORE UPDATE OF object_id, second, evidence_id, outcome, rule, status_before, status_after, recorded_at
  ON ledgerhook.object_history FOR EACH STATEMENT EXECUTE FUNCTION ledgerhook.refuse_change();
CREATE OR REPLACE TRIGGER append_only
  BEFORE UPDATE ON ledgerhook.access_decisions FOR EACH STATEMENT EXECUTE FUNCTION ledgerhook.refuse_change();
CREATE TRIGGER only_retention_deletes BEFORE DELETE ON ledgerhook.object_history ${UNLESS_RETENTION};
CREATE TRIGGER only_retention_deletes BEFORE DELETE ON ledgerhook.access_decisions ${UNLESS_RETENTION};
CREATE INDEX event_mentions_seq ON ledgerhook.event_mentions (seq);
`;

/** Lets retention, and nothing else, delete old history and old decisions. */
export class Retention1801400000000 extends ForwardMigration {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(TRIGGERS);
  }
}
