import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { newDatabase, sql } from '../../../../test/support/postgres.js';
import { until } from '../../../../test/support/wait.js';
import { Database } from './database.js';
import { DatabaseOutage, LockTimeout, TransactionTimeout } from './errors.js';

let url: string;
let database: Database;
const failureOf = (work: Promise<unknown>) =>
  work.then(
    () => null,
    (error) => error,
  );

beforeAll(async () => {
  url = await newDatabase();
  database = await Database.connect(url, 3);
});
afterAll(() => database.close());

test.each([
  [
    'a parameter that cannot be sent',
    () => database.query('SELECT $1::json', [{ big: 1n }]),
    /BigInt/,
  ],
  [
    'a parameter that is missing',
    () => database.query('SELECT $1::int, $2::int', [1]),
    /supplies 1/,
  ],
  ['bad SQL', () => database.query('SELEKT'), /syntax error/],
  ['an entity that does not exist', () => database.repository('none').find(), /No metadata/],
  ['a bug in a transaction', () => database.transaction(async () => JSON.parse('{')), /JSON/],
])('%s is a bug with a stack, and no outage', async (_, work, message) => {
  const error = await failureOf(work());
  expect(error).not.toBeInstanceOf(DatabaseOutage);
  expect(error.stack).toMatch(message);
});

test.each(['query', 'manager'])(
  'a connection that is cut is an outage, through the %s',
  async (way) => {
    const cut = database.transaction(async (tx) => {
      const [{ pid }] = await tx.query<any>('SELECT pg_backend_pid() AS pid');
      await sql(url, 'SELECT pg_terminate_backend($1, 5000)', [pid]);
      await (way === 'query' ? tx : tx.runner.manager).query('SELECT 1');
    });
    expect(await failureOf(cut)).toBeInstanceOf(DatabaseOutage);
  },
);

test('a lock that is not got in time is told apart', async () => {
  const waiting = database.transaction(async (holder) => {
    await holder.query('SELECT pg_advisory_xact_lock(7)');
    return database.transaction((tx) =>
      tx.query('SET LOCAL lock_timeout = 1; SELECT pg_advisory_xact_lock(7)'),
    );
  });
  expect(await failureOf(waiting)).toBeInstanceOf(LockTimeout);
});

test.each([
  ['waits', (isEnded: () => boolean) => until('the session is ended', isEnded)],
  ['computes', async () => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500)],
])('work that %s past the limit on idle transactions is at fault itself', async (_, takeLong) => {
  const slow = database.transaction(async (tx) => {
    await tx.query('SET LOCAL idle_in_transaction_session_timeout = 1');
    await takeLong(() => tx.runner.isReleased);
    await tx.query('SELECT 1');
  });
  expect(await failureOf(slow)).toBeInstanceOf(TransactionTimeout);
});
