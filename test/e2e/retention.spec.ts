import { expect, test } from '@jest/globals';
import { perTest, type Ledgerhook } from '../support/ledgerhook.js';
import { connected } from '../support/postgres.js';
import { objectsOf, reconcile } from '../support/reconcile.js';
import { newShop, SHOP_POLICY } from '../support/shop.js';
import { DAY, edited, items, START, subscribed } from '../support/stripe.js';
import { until } from '../support/wait.js';

const { start, serve } = perTest();
const env = { EVENT_RETENTION_DAYS: '40', LOG_LEVEL: 'silent' };

async function count(ledgerhook: Ledgerhook, from: string) {
  const [row] = await ledgerhook.sql(`SELECT count(*)::int FROM ledgerhook.${from}`);
  return row.count;
}

/** A service with retention and one without, which get the same events. */
async function twins() {
  const account = newShop();
  const stripe = await serve(account);
  const options = { now: account.now, policy: SHOP_POLICY, stripe: stripe.url };
  const [pruned, whole] = [await start({ ...options, env }), await start(options)];
  const sync = async () => {
    const events = account.takeEvents();
    for (const one of [pruned, whole]) {
      one.clock.set(account.now);
      await one.deliverTogether(events);
    }
    await pruned.runJob('remove-old-events');
  };
  const pass = async (days: number) => {
    account.advance(days * DAY);
    await sync();
  };
  return { account, pruned, whole, sync, pass };
}

test('old events and history go, and late refunds and disputes still give the same answers', async () => {
  const { account, pruned, whole, sync, pass } = await twins();
  const refunded = account.checkout({ items: [...items('strict'), ...items('metered')] });
  const disputed = account.checkout({ items: items('pro') });
  const failing = account.checkout({ items: items('pro') });
  const bought = account.checkout({ items: items('pass'), invoiceCreation: true });
  await sync();
  await pass(35);
  await pass(31);
  expect(await count(pruned, `stripe_events WHERE object_id = '${refunded.invoice}'`)).toBe(0);
  expect(await count(pruned, `object_history WHERE object_id = '${refunded.invoice}'`)).toBe(0);
  expect(await count(pruned, 'access_decisions')).toBeLessThan(
    await count(whole, 'access_decisions'),
  );

  account.refund(refunded.charge!);
  account.refund(bought.charge!);
  account.closeDispute(account.dispute(disputed.charge!), 'lost');
  account.setPaymentOutcome(failing.customer, 'declines');
  account.updateCustomer(failing.customer, { metadata: { note: 'later' } });
  await sync();
  await pass(45);
  await pass(45);
  for (const one of [pruned, whole])
    expect(await reconcile(one, { scope: 'full' })).toMatchObject({ state: 'completed' });

  const seenBy = async (ledgerhook: Ledgerhook) => {
    const seen: unknown[] = [await objectsOf(ledgerhook)];
    for (const { customer } of [refunded, disputed, failing, bought]) {
      seen.push(await ledgerhook.call(`/v1/customers/${customer}`));
      for (let day = 1; day < 156; day += 7) {
        const at = new Date((START + day * DAY) * 1000).toISOString();
        const answer = await ledgerhook.call(`/v1/customers/${customer}/entitlements?at=${at}`);
        // A version is the millisecond in which each service decided.
        seen.push({ ...answer, version: null });
      }
    }
    seen.push(await ledgerhook.call(`/v1/customers/${refunded.customer}/credits/calls`));
    return [...seen, (await ledgerhook.status()).inbox, await count(ledgerhook, 'differences')];
  };
  expect(await seenBy(pruned)).toEqual(await seenBy(whole));
});

test('an event that comes again after it was removed undoes nothing, and sends nothing', async () => {
  const { events, invoice } = subscribed();
  const ledgerhook = await start({ now: START, env });
  await ledgerhook.deliverTogether([...events, ...events]);
  const objects = await objectsOf(ledgerhook);

  ledgerhook.clock.advance(41 * DAY);
  await until('the history is gone', async () => {
    return (await count(ledgerhook, `object_history WHERE object_id = '${invoice}'`)) === 0;
  });
  for (const table of ['stripe_events', 'batch_payloads', 'batch_results', 'duplicate_deliveries'])
    expect([table, await count(ledgerhook, table)]).toEqual([table, 0]);

  for (const event of events) {
    await ledgerhook.deliver(event);
    expect(await objectsOf(ledgerhook)).toEqual(objects);
  }
  expect(await count(ledgerhook, `outbox_events WHERE type = 'invoice.paid'`)).toBe(1);
});

test('an object keeps its history while one of its events can be replayed', async () => {
  const account = newShop();
  const customer = account.createCustomer({ metadata: { tenant_id: 'acme' } });
  account.advance(60);
  // Within one second, only the two changes together show that it ended where it began.
  account.updateCustomer(customer, { metadata: { tenant_id: 'mistake' } });
  account.updateCustomer(customer, { metadata: { tenant_id: 'acme' } });
  const events = account.takeEvents();
  const ledgerhook = await start({ now: account.now, env });
  await ledgerhook.deliver(...events);

  // The first replay makes the event recent, so it outlives the others.
  for (const days of [30, 11]) {
    ledgerhook.clock.advance(days * DAY);
    await ledgerhook.runJob('remove-old-events');
    await ledgerhook.call(`/v1/admin/events/${events[1]!.id}/replay`, { method: 'POST' });
    await ledgerhook.settled();
    expect(await ledgerhook.metadataOf(customer)).toEqual({ tenant_id: 'acme' });
  }
  expect(await ledgerhook.list('events')).toMatchObject([{ outcome: 'repeated' }]);

  ledgerhook.clock.advance(41 * DAY);
  await ledgerhook.runJob('remove-old-events');
  expect(await count(ledgerhook, 'object_history')).toBe(0);
});

test('dead and recent events stay whole, and nothing else may delete history', async () => {
  const { events, activated } = subscribed();
  const unreadable = edited(activated, { items: null });
  const recent = subscribed().created;
  const ledgerhook = await start({ now: START, env });
  await ledgerhook.deliverTogether([...events, unreadable]);
  ledgerhook.clock.advance(2 * DAY);
  await ledgerhook.deliver(recent);
  ledgerhook.clock.advance(39 * DAY);
  await ledgerhook.runJob('remove-old-events');

  const left = await ledgerhook.list('events');
  expect(left.map(({ id, state }) => [id, state])).toEqual([
    [recent.id, 'processed'],
    [unreadable.id, 'dead'],
  ]);
  for (const { id } of left)
    expect((await ledgerhook.call(`/v1/admin/events/${id}/payload`)).removed).toBeNull();
  for (const table of ['object_history', 'access_decisions'])
    await expect(ledgerhook.sql(`DELETE FROM ledgerhook.${table}`)).rejects.toThrow('append-only');
});

test('refuses a time within which Stripe may still list an event', async () => {
  await expect(start({ env: { EVENT_RETENTION_DAYS: '30' } })).rejects.toThrow('40 or more');
});

test('a payload that is deleted while it is read is reported as removed', async () => {
  const ledgerhook = await start({ now: START });
  const { created } = subscribed();
  await ledgerhook.deliver(created);

  await connected(ledgerhook.databaseUrl, async (client) => {
    await client.query('BEGIN; LOCK TABLE ledgerhook.batch_payloads');
    const reply = ledgerhook.call(`/v1/admin/events/${created.id}/payload`);
    const waiting = `SELECT FROM pg_stat_activity WHERE datname = current_database()
      AND wait_event_type = 'Lock' AND query LIKE '%is_payload_in_batch GROUP BY batch_id'`;
    await until('the request waits', async () => (await ledgerhook.sql(waiting)).length);
    await client.query(
      'SET LOCAL session_replication_role = replica; DELETE FROM ledgerhook.stripe_events; COMMIT',
    );
    expect(await reply).toEqual({ payload: null, removed: 'Retention has removed the payload.' });
  });
});
