import { expect, test } from '@jest/globals';
import pg from 'pg';
import { perTest } from '../support/ledgerhook.js';
import { START, subscribed } from '../support/stripe.js';
import { until } from '../support/wait.js';

const { start, own } = perTest();

test('a lock that is held for long is given up before the lease runs out, and costs no attempt', async () => {
  const ledgerhook = await start({ now: START });
  const blocker = own(new pg.Client(ledgerhook.databaseUrl), (client) => client.end());
  await blocker.connect();
  await blocker.query('BEGIN; LOCK ledgerhook.stripe_objects');
  const { activated } = subscribed();
  await ledgerhook.accept(activated);

  const leases = new Map();
  await until('it has been given back and taken again', async () => {
    const [row] = await ledgerhook.sql('SELECT lease, due_at FROM ledgerhook.pending_batches');
    if (row.lease) leases.set(row.lease, row.due_at.getTime());
    return leases.size === 2;
  });
  const [first, second] = leases.values();
  expect(second - first).toBeLessThan(10_000);
  await blocker.query('ROLLBACK');
  await ledgerhook.settled();
  expect((await ledgerhook.event(activated.id)).attempts).toMatchObject([{ outcome: 'applied' }]);
});
