import { describe, expect, test } from '@jest/globals';
import pg from 'pg';
import { APP_KEY } from '../support/api.js';
import { perTest, shared, type Ledgerhook } from '../support/ledgerhook.js';
import { newShop, SHOP_POLICY } from '../support/shop.js';
import {
  advanceTo,
  APRIL,
  DAY,
  edited,
  HOUR,
  items,
  MAY,
  ofType,
  START,
  without,
} from '../support/stripe.js';
import { until } from '../support/wait.js';

const service = shared({ now: START, policy: SHOP_POLICY });
const { start, beside, own, line, serve } = perTest();

let serial = 0;
const balance = async (on: Ledgerhook, customer: string, name = 'calls') =>
  (await on.call(`/v1/customers/${customer}/credits/${name}`, { key: APP_KEY })).balance;
const spend = (
  on: Ledgerhook,
  customer: string,
  amount: unknown,
  { key = `key-${++serial}`, name = 'calls' } = {},
) =>
  on.request(`/v1/customers/${customer}/credits/${name}/spend`, {
    key: APP_KEY,
    json: { amount },
    headers: { 'idempotency-key': key },
  });

async function bought(price: string, quantity = 1, on = service()) {
  const account = newShop();
  const ids = account.checkout({ items: items(price, quantity), invoiceCreation: true });
  const events = account.takeEvents();
  await on.deliverTogether(events);
  return { account, ...ids, events, news: () => on.deliver(...account.takeEvents()) };
}

describe('credits', () => {
  test('come once for each paid period, and never for more seats or a second event', async () => {
    const { account, customer, subscription, events, news } = await bought('metered');
    await service().deliver(...events.map((event) => edited(event)));
    expect(await balance(service(), customer)).toBe(1000);

    account.advance(DAY);
    account.changeItems(subscription!, items('metered', 4), { proration: 'always_invoice' });
    advanceTo(account, APRIL + HOUR - 1);
    await news();
    expect(await balance(service(), customer)).toBe(1000);
    account.advance(1);
    await news();
    expect(await balance(service(), customer)).toBe(2000);
  });

  test.each([false, true])('do not come for a trial (events reversed: %s)', async (reversed) => {
    const account = newShop();
    const { customer } = account.checkout({ items: items('metered'), trialDays: 7 });
    account.advance(8 * DAY);
    const events = account.takeEvents();
    await service().deliver(...(reversed ? events.reverse() : events));
    expect(await balance(service(), customer)).toBe(1000);
  });

  test.each([false, true])(
    'nor for a trial that is given to a paying subscription (invoice first: %s)',
    async (invoiceFirst) => {
      const { customer, events } = await bought('metered');
      const [activated, paid] = ['customer.subscription.updated', 'invoice.paid'].map((type) =>
        events.find((event) => event.type === type)!,
      );
      const [from, to] = [START + DAY, START + 9 * DAY];
      const firstOf = (list: unknown) => (list as { data: object[] }).data[0];
      const item = {
        ...firstOf(activated!.data.object.items),
        current_period_start: from,
        current_period_end: to,
      };
      const line = {
        ...firstOf(paid!.data.object.lines),
        amount: 0,
        period: { start: from, end: to },
      };
      const news = [
        edited(
          activated!,
          { status: 'trialing', trial_end: to, items: { data: [item] } },
          { created: from },
        ),
        edited(
          paid!,
          { id: `in_trial_${customer}`, created: from, lines: { data: [line] } },
          { created: from },
        ),
      ];
      await service().deliver(...(invoiceFirst ? news.reverse() : news));
      expect(await balance(service(), customer)).toBe(1000);
    },
  );

  test('are one balance and one set of keys under both ids, and are frozen by a suspension', async () => {
    const { account, customer, news } = await bought('top_up');
    const adjust = () =>
      service().call(`/v1/admin/customers/${customer}/credits/calls/adjustments`, {
        json: { amount: 10, note: 'Goodwill' },
      });
    await adjust();
    await spend(service(), customer, 1, { key: 'both' });
    account.updateCustomer(customer, { metadata: { tenant_id: 'both-ids' } });
    await news();
    await adjust();
    await spend(service(), 'both-ids', 1, { key: 'both' });
    expect([await balance(service(), customer), await balance(service(), 'both-ids')]).toEqual([
      119, 119,
    ]);

    const { id } = await service().call('/v1/admin/suspensions', {
      json: { customer: 'both-ids', note: 'Abuse' },
    });
    expect(await balance(service(), 'both-ids')).toBe(0);
    expect((await spend(service(), 'both-ids', 1)).status).toBe(409);
    await service().call(`/v1/admin/suspensions/${id}`, { method: 'DELETE' });
    expect(await balance(service(), 'both-ids')).toBe(119);
  });

  test('go back with the purchase, are written off where spent, and return if the refund fails', async () => {
    const { account, customer, charge, news } = await bought('top_up', 3);
    await spend(service(), customer, 120);
    const refund = account.refund(charge!);
    await news();
    expect(await balance(service(), customer)).toBe(0);

    account.advance(60);
    account.failRefund(refund);
    await news();
    expect(await balance(service(), customer)).toBe(180);
    const entries = await service().list(`customers/${customer}/credits/calls/entries`);
    expect(entries.map(({ kind, amount }: any) => `${kind} ${amount}`)).toEqual([
      'returned 180',
      'written_off 120',
      'taken_back -300',
      'spent -120',
      'earned 300',
    ]);
  });

  test("a refund that arrives first leaves none, and a period's stay unless its dispute is lost", async () => {
    const account = newShop();
    const { customer, charge } = account.checkout({
      items: [...items('metered'), ...items('top_up')],
    });
    account.refund(charge!);
    await service().deliver(...account.takeEvents().reverse());
    expect(await balance(service(), customer)).toBe(1000);

    const other = await bought('metered');
    other.account.closeDispute(other.account.dispute(other.charge!), 'lost');
    await other.news();
    expect(await balance(service(), other.customer)).toBe(0);
  });

  test("follow the purchase to the application's id, when that arrives late", async () => {
    const { account, customer, news } = await bought('top_up');
    await spend(service(), customer, 30);
    account.updateCustomer(customer, { metadata: { tenant_id: 'late-id' } });
    await news();
    expect(await balance(service(), 'late-id')).toBe(70);
  });

  test('are what the policy named then: replaying the whole inbox changes no balance and sends nothing', async () => {
    const ledgerhook = await start({ now: START, policy: SHOP_POLICY });
    const { account, customer, charge, news } = await bought('metered', 1, ledgerhook);
    account.refund(
      account.checkout({ customer, items: items('top_up'), invoiceCreation: true }).charge!,
    );
    account.checkout({ customer, items: items('pro') });
    account.checkout({ customer, items: items('unnamed') });
    account.dispute(charge!);
    await news();
    await spend(ledgerhook, customer, 1);
    const richer = SHOP_POLICY.replace('calls: 1000', 'calls: 5000, gems: 7').replace(
      'price_pro_yearly]',
      'price_pro_yearly, price_unnamed]\n    credits: { calls: 9 }',
    );
    await ledgerhook.restart({ policy: richer });
    await until('the new policy has had its own messages', async () => {
      const behind = 'SELECT FROM ledgerhook.access_sources WHERE generation = 1';
      return (await ledgerhook.sql(behind)).length === 0;
    });
    await until(
      'the price that was unnamed has its credits',
      async () => (await balance(ledgerhook, customer)) === 999 + 9,
    );
    // The digest that says that the price's alert is resolved belongs to the new policy too.
    await ledgerhook.runJob('watch-for-alerts');
    const sent = () => ledgerhook.sql('SELECT key FROM ledgerhook.outbox_events ORDER BY id');
    const before = await sent();

    for (const { id } of await ledgerhook.list('events?limit=200'))
      await ledgerhook.call(`/v1/admin/events/${id}/replay`, { method: 'POST' });
    await ledgerhook.settled();
    expect([
      await balance(ledgerhook, customer),
      await balance(ledgerhook, customer, 'gems'),
    ]).toEqual([999 + 9, 0]);
    expect(await sent()).toEqual(before);

    advanceTo(account, APRIL + HOUR);
    await news();
    expect(await balance(ledgerhook, customer)).toBe(999 + 9 + 5000 + 9 + 9);
  });

  test('an operator adjusts them with a note, in a ledger that cannot be rewritten', async () => {
    const adjust = (json: object) =>
      service().request('/v1/admin/customers/goodwill/credits/calls/adjustments', { json });
    expect((await adjust({ amount: 50, note: 'Outage' })).body.balance).toBe(50);
    expect((await adjust({ amount: -20, note: 'Too much' })).body.balance).toBe(30);
    expect((await adjust({ amount: -31, note: 'More than there is' })).status).toBe(409);
    expect((await adjust({ amount: 5 })).status).toBe(400);
    expect(await service().list('customers/goodwill/credits/calls/entries')).toMatchObject([
      { amount: -20, reference: 'Too much' },
      { amount: 50, reference: 'Outage' },
    ]);
    await expect(service().sql('UPDATE ledgerhook.credit_entries SET amount = 0')).rejects.toThrow(
      'append-only',
    );
  });

  test('an adjustment is made once for its key', async () => {
    const adjust = (amount: number, key: string, name = 'calls') =>
      service().request(`/v1/admin/customers/keyed/credits/${name}/adjustments`, {
        json: { amount, note: 'Opening balance' },
        headers: { 'idempotency-key': key },
      });
    const replies = await Promise.all(Array.from({ length: 6 }, () => adjust(50, 'opening')));
    expect(replies.map(({ body }) => body.balance)).toEqual(replies.map(() => 50));
    expect((await adjust(51, 'opening')).status).toBe(422);
    expect((await adjust(50, 'opening', 'exports')).status).toBe(422);

    await adjust(-50, 'closing');
    expect(await adjust(-50, 'closing')).toMatchObject({ status: 201, body: { balance: 0 } });
  });
});

describe('spending', () => {
  test.each([
    ['top_up', 'calls', 100],
    ['metered', 'exports', 20],
  ])(
    '200 parallel spends of 1 from %s, at two processes and by both ids, give just the balance',
    async (price, name, expected) => {
      const other = await beside(service());
      const { account, customer, news } = await bought(price);
      account.updateCustomer(customer, { metadata: { tenant_id: `own-${customer}` } });
      await news();
      const replies = await Promise.all(
        Array.from({ length: 200 }, (_, n) =>
          spend(n % 2 ? service() : other, n % 3 ? customer : `own-${customer}`, 1, { name }),
        ),
      );
      const count = (status: number) => replies.filter((reply) => reply.status === status).length;
      expect([count(200), count(409)]).toEqual([expected, 200 - expected]);
      expect(await balance(service(), customer, name)).toBe(0);
    },
  );

  test('one key spends once, however often and wherever it is sent', async () => {
    const other = await beside(service());
    const { customer } = await bought('top_up');
    const replies = await Promise.all(
      Array.from({ length: 20 }, (_, n) =>
        spend(n % 2 ? service() : other, customer, 7, { key: 'once' }),
      ),
    );
    expect(replies.map(({ body }) => body)).toEqual(
      replies.map(() => ({ balance: 93, overage: 0 })),
    );
    expect((await spend(service(), customer, 8, { key: 'once' })).status).toBe(422);
    expect((await spend(service(), customer, 94)).status).toBe(409);
    expect(await balance(service(), customer)).toBe(93);
  });

  test('spends on many balances at once each get their own answer', async () => {
    const buyers = await Promise.all(Array.from({ length: 8 }, () => bought('metered')));
    const outcomes = await Promise.all(
      buyers.map(async ({ customer }, n) => {
        const replies = await Promise.all([
          spend(service(), customer, n + 1, { key: 'same for all' }),
          spend(service(), customer, n + 2, { name: 'exports' }),
          spend(service(), customer, 21, { name: 'exports' }),
          spend(service(), customer, 1, { name: 'nonesuch' }),
        ]);
        const left = await Promise.all(
          ['calls', 'exports', 'nonesuch'].map((name) =>
            service().request(`/v1/customers/${customer}/credits/${name}`, { key: APP_KEY }),
          ),
        );
        return [...replies, ...left].map(({ status, body }) =>
          status === 200 ? body.balance : status,
        );
      }),
    );
    expect(outcomes).toEqual(
      buyers.map((_, n) => [999 - n, 18 - n, 409, 404, 999 - n, 18 - n, 404]),
    );
  });

  test('one key that is sent for two names at once spends from one', async () => {
    const buyers = await Promise.all(Array.from({ length: 8 }, () => bought('metered')));
    const statuses = await Promise.all(
      buyers.map(async ({ customer }) => {
        const replies = await Promise.all(
          ['calls', 'exports'].map((name) => spend(service(), customer, 1, { key: 'one', name })),
        );
        return new Set(replies.map(({ status }) => status));
      }),
    );
    expect(statuses).toEqual(buyers.map(() => new Set([200, 422])));
  });

  test('a balance that is locked holds up no other', async () => {
    const [stuck, ...others] = await Promise.all(Array.from({ length: 9 }, () => bought('top_up')));
    const blocker = own(new pg.Client(service().databaseUrl), (client) => client.end());
    await blocker.connect();
    await blocker.query('BEGIN');
    const { rowCount } = await blocker.query(
      'SELECT FROM ledgerhook.credit_lots WHERE holder = $1 FOR UPDATE',
      [stuck!.invoice],
    );
    expect(rowCount).toBe(1);
    // With the connections open already, the spends arrive together.
    await Promise.all([stuck!, ...others].map(({ customer }) => balance(service(), customer)));

    const before = others.slice(0, 4).map(({ customer }) => spend(service(), customer, 1));
    const waiting = spend(service(), stuck!.customer, 1);
    const after = others.slice(4).map(({ customer }) => spend(service(), customer, 1));
    const replies = await Promise.all([...before, ...after]);
    expect(replies.map(({ body }) => body)).toEqual(
      others.map(() => ({ balance: 99, overage: 0 })),
    );
    await blocker.query('COMMIT');
    expect((await waiting).body).toEqual({ balance: 99, overage: 0 });
  });

  test('in an outage every spend gets a 503, and its key then spends once', async () => {
    const buyers = await Promise.all(Array.from({ length: 8 }, () => bought('top_up')));
    const wire = await line(service().databaseUrl);
    const api = await beside(service(), { role: 'api', env: { DATABASE_URL: wire.url } });
    const spendAll = (key: string) =>
      Promise.all(buyers.map(({ customer }) => spend(api, customer, 1, { key })));
    await spendAll('before');

    wire.cut();
    expect((await spendAll('during')).map(({ status }) => status)).toEqual(buyers.map(() => 503));
    wire.mend();
    const replies = await until('the spends go through', async () => {
      const all = await spendAll('during');
      return all.every(({ status }) => status === 200) && all;
    });
    expect(replies.map(({ body }) => body)).toEqual(
      buyers.map(() => ({ balance: 98, overage: 0 })),
    );
  });

  test.each([[0], [-1], [1.5], ['1'], [undefined]])('an amount of %j is a 400', async (amount) => {
    expect((await spend(service(), 'anyone', amount)).status).toBe(400);
  });

  test('it needs a key, and a name that the policy has', async () => {
    expect((await spend(service(), 'anyone', 1, { key: '' })).status).toBe(400);
    expect((await spend(service(), 'anyone', 1, { name: 'nonesuch' })).status).toBe(404);
  });

  test('every balance is the sum of its entries', async () => {
    const sums = await service()
      .sql(`SELECT remaining = sum(amount) AS agrees FROM ledgerhook.credit_lots
      JOIN ledgerhook.credit_entries entry ON entry.lot = key AND entry.name = credit_lots.name GROUP BY credit_lots.id`);
    expect(new Set(sums.map(({ agrees }) => agrees))).toEqual(new Set([true]));
  });
});

test('a paid change earns its share, though no state of the subscription shows its price', async () => {
  const account = newShop();
  const stripe = await serve(account);
  const { customer, subscription } = account.createSubscription({ items: items('pro') });
  const signUp = account.takeEvents();
  advanceTo(account, (START + APRIL) / 2);
  account.changeItems(subscription, items('metered'), { proration: 'always_invoice' });
  const billed = without(account.takeEvents(), 'customer.subscription');
  account.advance(HOUR);
  account.changeItems(subscription, items('pro'), { proration: 'none' });
  const ledgerhook = await start({ now: account.now, policy: SHOP_POLICY, stripe: stripe.url });
  await ledgerhook.deliver(...signUp, ...billed, ...account.takeEvents());

  await until('the change has earned', async () => (await balance(ledgerhook, customer)) > 0);
  expect(await balance(ledgerhook, customer)).toBe(500);
});

test.each([
  ['before its change', ['first invoice', 'first change', 'second change', 'second invoice']],
  ['after the next change', ['first change', 'second change', 'second invoice', 'first invoice']],
  [
    'between the next change and its own',
    ['second change', 'first invoice', 'first change', 'second invoice'],
  ],
])('a line of 0 that adds the first seat earns, where it arrives %s', async (_, order) => {
  const account = newShop();
  const coupon = account.createCoupon({ percentOff: 100 });
  const { customer, subscription } = account.createSubscription({
    items: items('metered', 0),
    coupon,
  });
  await service().deliver(...account.takeEvents());
  const events = {};
  for (const [name, share, price] of [
    ['first', 0.5, 'metered'],
    ['second', 0.75, 'pro'],
  ] as const) {
    advanceTo(account, START + (APRIL - START) * share);
    account.changeItems(subscription, items(price), { proration: 'always_invoice' });
    const all = account.takeEvents();
    events[`${name} change`] = ofType(all, 'customer.subscription.updated');
    events[`${name} invoice`] = ofType(all, 'invoice.paid');
  }
  for (const name of order) await service().deliver(...events[name]);
  expect(await balance(service(), customer)).toBe(250);
});

test('an allowance follows the window and its own interval, not the invoice', async () => {
  const ledgerhook = await start({
    now: START,
    policy: SHOP_POLICY.replace(
      'features: { projects: 3 }',
      'allowances: { exports: { amount: 1, every: day } }',
    ),
  });
  const { account, customer, news } = await bought('metered', 1, ledgerhook);
  const leftAt = (moment: number) => (
    ledgerhook.clock.set(moment),
    balance(ledgerhook, customer, 'exports')
  );
  await spend(ledgerhook, customer, 21, { name: 'exports' });
  expect(await leftAt(START + HOUR)).toBe(0);
  expect(await leftAt(APRIL - 5)).toBe(1);
  expect(await leftAt(APRIL)).toBe(21);

  account.setPaymentOutcome(customer, 'declines');
  advanceTo(account, APRIL + DAY);
  await news();
  expect(await leftAt(APRIL + 2 * DAY)).toBe(21);
  expect(await leftAt(MAY)).toBe(1);
});
