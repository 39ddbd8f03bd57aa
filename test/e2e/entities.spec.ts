import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { Database, SCHEMA } from '@ledgerhook/platform';
import { MIGRATIONS, migrateSchema } from '@ledgerhook/schema';
import type { DataSource } from 'typeorm';
// This declares every lib's entities.
import '../../apps/ledgerhook/src/app.module.js';
import { newDatabase } from '../support/postgres.js';

interface StoredColumn {
  table: string;
  name: string;
  type: string;
  isNullable: boolean;
  isPrimary: boolean;
  isInView: boolean;
}

let database: Database;
let typeorm: DataSource;
let stored: StoredColumn[];

beforeAll(async () => {
  database = await Database.connect(await newDatabase(), 1, MIGRATIONS);
  await database.transaction(async (tx) => {
    await migrateSchema(tx);
    typeorm = tx.runner.dataSource;
  });
  stored = await database.query(
    `SELECT relname AS table, attname AS name, format_type(atttypid, NULL) AS type,
       NOT attnotnull AS "isNullable", relkind = 'v' AS "isInView",
       EXISTS (SELECT FROM pg_constraint WHERE conrelid = attrelid AND contype = 'p' AND attnum = ANY(conkey)) AS "isPrimary"
     FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
     WHERE relnamespace = $1::regnamespace AND relkind IN ('r', 'v') AND attnum > 0 AND NOT attisdropped`,
    [SCHEMA],
  );
});
afterAll(() => database.close());

test("each entity has its table's primary key, and its columns' names, types and nullability", () => {
  expect(typeorm.entityMetadatas.length).toBeGreaterThan(0);
  for (const { tableName: table, columns } of typeorm.entityMetadatas) {
    const own = stored.filter((column) => column.table === table);
    const declared = columns.map((column) => ({
      table,
      name: column.databaseName,
      type: typeorm.driver.normalizeType(column) + (column.isArray ? '[]' : ''),
      // PostgreSQL knows neither of a view's columns.
      ...(!own[0]?.isInView && { isNullable: column.isNullable, isPrimary: column.isPrimary }),
    }));
    expect(declared.map(({ name }) => own.find((column) => column.name === name))).toMatchObject(
      declared,
    );
    const undeclared = own.filter(({ name }) => !declared.some((column) => column.name === name));
    expect(undeclared.filter(({ isPrimary }) => isPrimary)).toEqual([]);
  }
});

test('the tables without an entity are those that docs/internals/architecture.md lists under Tables', () => {
  const page = readFileSync('docs/internals/architecture.md', 'utf8');
  const section = page.split(/^## /m).find((text) => text.startsWith('Tables'))!;
  const firstCells = section.match(/^\| `[^|]*/gm)!.join();
  const listed = [...firstCells.matchAll(/`(\w+)`/g)].map(([, table]) => table);
  const mapped = [
    'schema_migrations',
    ...typeorm.entityMetadatas.map(({ tableName }) => tableName),
  ];
  const tables = new Set(stored.flatMap(({ table, isInView }) => (isInView ? [] : table)));
  expect(new Set(listed)).toEqual(new Set([...tables].filter((table) => !mapped.includes(table))));
});
