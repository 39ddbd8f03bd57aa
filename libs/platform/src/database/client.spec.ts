import { finished } from 'node:stream/promises';
import { expect, test } from '@jest/globals';
import { from as copyFrom, to as copyTo } from 'pg-copy-streams';
import { newDatabase, sql } from '../../../../test/support/postgres.js';
import { until } from '../../../../test/support/wait.js';
import { END_STALLED_SESSIONS, TolerantClient } from './client.js';

const ROWS = 300_000;

test('a backup and a restore that wait on their files are not taken for frozen', async () => {
  const url = await newDatabase();
  const [reader, writer] = [1, 2].map(
    () => new TolerantClient({ connectionString: url, application_name: 'ledgerhook' }),
  );
  await Promise.all([reader!.connect(), writer!.connect()]);
  await writer!.query('BEGIN; SELECT pg_advisory_xact_lock(1); CREATE TABLE restored (line text)');
  const restoring = writer!.query(copyFrom('COPY restored FROM STDIN'));
  const backup = reader!.query(
    copyTo(`COPY (SELECT repeat('x', 99) FROM generate_series(1, ${ROWS})) TO STDOUT`),
  );

  const stalled = `SELECT FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'COPY %'
    AND state = 'active' AND query_start < now() - interval '9.5 s'`;
  restoring.write('first\n');
  await until('both have waited long', async () => (await sql(url, stalled)).length === 2);
  expect(await sql(url, END_STALLED_SESSIONS)).toEqual([]);

  await finished(restoring.end('second\n'));
  expect(restoring.rowCount).toBe(2);
  let bytes = 0;
  for await (const chunk of backup) bytes += chunk.length;
  expect(bytes).toBe(ROWS * 100);
  await Promise.all([reader!.end(), writer!.end()]);
});
