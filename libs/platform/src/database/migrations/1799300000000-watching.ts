import type { MigrationInterface, QueryRunner } from 'typeorm';

const TABLES = `
CREATE TABLE ledgerhook.activity (
  bucket_seconds integer NOT NULL,
  starts_at bigint NOT NULL,
  name text COLLATE "C" NOT NULL,
  count bigint NOT NULL,
  sum double precision NOT NULL,
  max double precision NOT NULL,
  first_ms bigint NOT NULL,
  last_ms bigint NOT NULL,
  PRIMARY KEY (bucket_seconds, starts_at, name)
) WITH (fillfactor = 70);
`;

export class Watching1799300000000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(TABLES);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('Migrations only go forward. Restore a backup instead.'));
  }
}
