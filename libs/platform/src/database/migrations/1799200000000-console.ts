import type { MigrationInterface, QueryRunner } from 'typeorm';

const TABLES = `
ALTER TABLE ledgerhook.audit_log ADD COLUMN operator text;

CREATE TABLE ledgerhook.console_sessions (
  proof text COLLATE "C" PRIMARY KEY,
  expires_at timestamptz NOT NULL
);

CREATE TABLE ledgerhook.sign_in_tries (
  address text COLLATE "C" PRIMARY KEY,
  tries integer NOT NULL,
  first_at timestamptz NOT NULL
);
CREATE INDEX sign_in_tries_age ON ledgerhook.sign_in_tries (first_at);
`;

export class Console1799200000000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(TABLES);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('Migrations only go forward. Restore a backup instead.'));
  }
}
