import { describe, expect, test } from '@jest/globals';
import type { SandboxAccount } from '@ledgerhook/sandbox';
import { takeTurn } from '../../libs/stripe/src/calls.store.js';
import { iso } from '../support/api.js';
import { perTest, type Ledgerhook } from '../support/ledgerhook.js';
import { begin, ended, NO_EVENTS, pass, reconcile } from '../support/reconcile.js';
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
  shuffled,
  START,
} from '../support/stripe.js';
import { until } from '../support/wait.js';

const { start, beside, serve } = perTest();

async function setUp(account = newShop(), options = {}) {
  const stripe = await serve(account);
  const ledgerhook = await start({
    now: account.now,
    policy: SHOP_POLICY,
    stripe: stripe.url,
    ...options,
  });
  const subscribe = async (price = 'pro') => {
    const ids = account.checkout({ items: items(price) });
    const events = account.takeEvents();
    await ledgerhook.deliverTogether(events);
    return { ...ids, subscription: ids.subscription!, events };
  };
  const hideEvents = () =>
    stripe.intercept(({ path }) => (path === '/v1/events' ? NO_EVENTS : undefined));
  return { account, stripe, ledgerhook, subscribe, hideEvents };
}

const allows = async (ledgerhook: Ledgerhook, customer: string) =>
  (await ledgerhook.check(customer, 'sso')).allowed;
const kinds = async (ledgerhook: Ledgerhook, what: string) =>
  (await ledgerhook.list(what))
    .map(({ kind }: { kind: string }) => kind)
    .sort((a: string, b: string) => a.localeCompare(b));

/** Twenty-five days of an account in which most things happen. */
function busyMonth(account: SandboxAccount) {
  const buy = (price: string, more = {}) => account.checkout({ items: items(price), ...more });
  const all = Array.from({ length: 6 }, () => [
    buy('pro'),
    buy('basic', { trialDays: 7 }),
    buy('metered'),
    buy('export', { invoiceCreation: true }),
    buy('pass'),
  ]);
  all.forEach(([pro, trial, metered, invoiced, plain], round) => {
    account.advance(DAY + round);
    account.changeItems(pro!.subscription!, items('pro', 2 + round), {
      proration: 'always_invoice',
    });
    if (round % 2) account.setPaymentOutcome(trial!.customer, 'declines');
    if (round % 3 === 0) account.cancel(metered!.subscription!);
    if (round % 3 === 1) account.pauseCollection(metered!.subscription!);
    if (round < 2) account.refund(invoiced!.charge!);
    if (round === 2) account.closeDispute(account.dispute(invoiced!.charge!), 'lost');
    if (round === 3) account.refund(plain!.charge!);
    account.updateCustomer(pro!.customer, { metadata: { tenant_id: `tenant-${round}` } });
    account.payout({ amount: 1000 });
  });
  advanceTo(account, START + 25 * DAY);
  return { customers: all.flat().map(({ customer }) => customer), events: account.takeEvents() };
}

const objectsOf = (ledgerhook: Ledgerhook) =>
  ledgerhook.sql('SELECT id, facts FROM ledgerhook.stripe_objects ORDER BY id');

async function accessOf(ledgerhook: Ledgerhook, customers: string[], at: number) {
  const answers = [];
  for (const customer of customers) {
    const { windows, features } = await ledgerhook.entitlements(customer, at);
    const { balance } = await ledgerhook.call(`/v1/customers/${customer}/credits/calls`);
    answers.push({ windows, features, balance });
  }
  return answers;
}

describe('convergence', () => {
  test.each([0.3, 1])(
    'with %d of the webhooks dropped, a recent run ends as a service that got them all',
    async (share) => {
      const account = newShop();
      const { stripe, ledgerhook: complete } = await setUp(account);
      const lossy = await start({ now: START, policy: SHOP_POLICY, stripe: stripe.url });
      const { customers, events } = busyMonth(account);
      for (const service of [complete, lossy]) service.clock.set(account.now);
      await complete.deliverTogether(events);
      await lossy.deliverTogether(shuffled(events, 7).slice(Math.ceil(events.length * share)));
      const expected = await accessOf(complete, customers, START);

      const run = await reconcile(lossy);
      expect(run).toMatchObject({ scope: 'recent', state: 'completed', leftOut: [] });
      expect(run.differences.repaired).toBeGreaterThan(20);
      expect(await accessOf(lossy, customers, START)).toEqual(expected);
      expect(await lossy.messages('alert.raised', `reconciliation_${run.id}`)).toHaveLength(1);
      // Some objects make no event, such as the payment of an invoice that is still open.
      await reconcile(complete);
      expect(await objectsOf(lossy)).toEqual(await objectsOf(complete));
      expect(await accessOf(complete, customers, START)).toEqual(expected);

      expect((await reconcile(lossy)).differences).toEqual({ open: 0, repaired: 0 });
      expect(await kinds(lossy, 'alerts')).not.toContain('access_repaired');
      expect((await lossy.status()).lastReconciledAt).toMatch(/^2027-03-26/);
    },
  );

  test('after changes that made no event, a full run leaves every object and answer as with events', async () => {
    const account = newShop();
    const { stripe, ledgerhook: complete, hideEvents } = await setUp(account);
    const blind = await start({ now: START, policy: SHOP_POLICY, stripe: stripe.url });
    const { customers, events } = busyMonth(account);
    for (const service of [complete, blind]) service.clock.set(account.now);
    await complete.deliverTogether(events);
    await reconcile(complete, { scope: 'full' });

    hideEvents();
    expect((await reconcile(blind, { scope: 'full' })).state).toBe('completed');
    expect(await objectsOf(blind)).toEqual(await objectsOf(complete));
    const answers = async (service: Ledgerhook) =>
      (await accessOf(service, customers, account.now)).map(({ features, balance }) => ({
        features,
        balance,
      }));
    expect(await answers(blind)).toEqual(await answers(complete));
    expect((await reconcile(blind, { scope: 'full' })).differences.repaired).toBe(0);
  });
});

describe('silent changes to what is stored', () => {
  test("a full run takes Stripe's state, and marks the times that it had to estimate", async () => {
    const { account, ledgerhook, subscribe, hideEvents } = await setUp();
    const [grown, gone, refunded] = [await subscribe(), await subscribe(), await subscribe()];
    pass(account, ledgerhook, DAY);
    account.changeItems(grown.subscription, items('pro', 4));
    account.deleteCustomer(gone.customer);
    account.refund(refunded.charge!, 100);
    pass(account, ledgerhook, DAY);
    hideEvents();

    expect((await reconcile(ledgerhook, { scope: 'full' })).state).toBe('completed');
    for (const { id, facts } of await objectsOf(ledgerhook)) {
      const { status = 'active', deleted, amount_refunded } = account.retrieve(id);
      expect([id, facts.status, facts.amountRefunded]).toEqual([
        id,
        deleted ? 'deleted' : status,
        amount_refunded,
      ]);
    }
    expect((await ledgerhook.object(gone.customer)).status).toBe('deleted');
    expect((await ledgerhook.entitlements(grown.customer, START)).windows).toMatchObject([
      { quantity: 1, startsAt: iso(START) },
      {
        quantity: 4,
        estimated: true,
        startsAt: expect.stringMatching(/^2027-03-02T23:59:5/),
        endsAt: iso(APRIL),
      },
      { quantity: 4, reason: 'renewing' },
    ]);
    expect((await ledgerhook.check(gone.customer, 'sso', START)).endsAt).toBe(iso(START + DAY));
  });

  test('old objects count neither as unsettled nor toward the budget, however lately they were read', async () => {
    const account = newShop();
    for (let n = 0; n < 25; n++) account.checkout({ items: items('export') });
    const { customer, subscription } = account.checkout({ items: items('pro') });
    account.setPaymentOutcome(customer, 'declines');
    advanceTo(account, APRIL + DAY);
    account.cancel(subscription!);
    account.advance(200 * DAY);
    const { stripe, ledgerhook } = await setUp(account);
    await reconcile(ledgerhook, { scope: 'import' });
    expect(
      await ledgerhook.sql(
        `SELECT FROM ledgerhook.stripe_objects WHERE type = 'invoice' AND status = 'open'`,
      ),
    ).toHaveLength(1);
    pass(account, ledgerhook, DAY);

    expect((await reconcile(ledgerhook)).budget.allowed).toBe(5000);
    expect(stripe.requests.filter(({ path }) => path.startsWith('/v1/invoices/'))).toEqual([]);
  });

  test("one customer's run finds a lost dispute, and a mistyped id leaves no alert", async () => {
    const { account, ledgerhook } = await setUp();
    const { customer, charge } = account.checkout({
      items: items('export'),
      invoiceCreation: true,
    });
    await ledgerhook.deliverTogether(account.takeEvents());
    account.closeDispute(account.dispute(charge!), 'lost');
    pass(account, ledgerhook, HOUR);

    expect((await reconcile(ledgerhook, { customer: 'acmee' })).leftOut).toContain(
      'Stripe does not know acmee.',
    );
    expect(await ledgerhook.list('alerts')).toEqual([]);
    expect((await ledgerhook.check(customer, 'export')).allowed).toBe(true);
    await reconcile(ledgerhook, { customer });
    expect((await ledgerhook.check(customer, 'export')).allowed).toBe(false);
  });
});

describe('differences', () => {
  test('a canceled subscription does not stay active, though lists hide it, and both values are kept', async () => {
    const { account, ledgerhook, subscribe, hideEvents } = await setUp();
    const { customer, subscription } = await subscribe();
    pass(account, ledgerhook, 2 * HOUR);
    await reconcile(ledgerhook);
    account.cancel(subscription);
    pass(account, ledgerhook, DAY);
    hideEvents();

    const run = await reconcile(ledgerhook);
    expect(await ledgerhook.check(customer, 'sso')).toMatchObject({
      allowed: false,
      reason: 'canceled',
    });
    expect((await ledgerhook.check(customer, 'sso', START)).endsAt).toBe(iso(START + 2 * HOUR));
    expect(await ledgerhook.list('differences')).toMatchObject([
      {
        kind: 'drift',
        objectId: subscription,
        state: 'repaired',
        local: { status: 'active' },
        provider: { status: 'canceled' },
        reconciliationId: run.id,
      },
    ]);
    expect(await kinds(ledgerhook, 'alerts')).toEqual(['access_repaired']);
  });

  test('a change to an old object is found by its event, and by a full run once the events have expired', async () => {
    const account = newShop();
    const [first, second] = [1, 2].map(() =>
      account.checkout({ items: items('export'), invoiceCreation: true }),
    );
    const { ledgerhook } = await setUp(account);
    await ledgerhook.deliverTogether(account.takeEvents());
    pass(account, ledgerhook, 180 * DAY);
    await reconcile(ledgerhook);

    account.updateCustomer(first!.customer, { metadata: { tenant_id: 'by-event' } });
    pass(account, ledgerhook, DAY);
    expect((await reconcile(ledgerhook)).scope).toBe('recent');
    expect((await ledgerhook.check('by-event', 'export')).allowed).toBe(true);
    expect((await ledgerhook.list('differences'))[0]).toMatchObject({
      kind: 'missed_event',
      provider: { metadata: { tenant_id: 'by-event' } },
    });

    account.updateCustomer(second!.customer, { metadata: { tenant_id: 'by-sweep' } });
    pass(account, ledgerhook, 31 * DAY);
    expect(await reconcile(ledgerhook)).toMatchObject({
      scope: 'full',
      notes: [expect.stringContaining('do not go back')],
    });
    expect((await ledgerhook.check('by-sweep', 'export')).allowed).toBe(true);
  });

  test('a late webhook never undoes a repair, and a page never undoes a newer webhook', async () => {
    const { account, stripe, ledgerhook, subscribe, hideEvents } = await setUp();
    const { customer, subscription } = await subscribe();
    const seats = (count: number) => (
      account.changeItems(subscription, items('pro', count)),
      account.takeEvents()[0]!
    );
    const limit = async () => (await ledgerhook.check(customer, 'seats')).limit;
    pass(account, ledgerhook, 50);
    const late = seats(2);
    pass(account, ledgerhook, 20);
    seats(3);
    pass(account, ledgerhook, 300);
    hideEvents();
    await reconcile(ledgerhook);
    await ledgerhook.deliver(late);
    expect(await limit()).toBe(3);

    let delivered = false;
    stripe.intercept(async ({ path }) => {
      if (path !== '/v1/subscriptions' || delivered)
        return path === '/v1/events' ? NO_EVENTS : undefined;
      delivered = true;
      pass(account, ledgerhook, 1);
      await ledgerhook.deliver(seats(4));
    });
    expect((await reconcile(ledgerhook, { scope: 'full' })).differences.repaired).toBe(0);
    expect([delivered, await limit()]).toEqual([true, 4]);
  });

  test('a change that is still in flight is applied, and is no difference', async () => {
    const { account, stripe, ledgerhook, subscribe } = await setUp();
    const [before, during] = [await subscribe(), await subscribe()];
    pass(account, ledgerhook, HOUR);
    account.cancel(before.subscription);
    stripe.intercept(({ path }) => {
      if (path === '/v1/customers') account.cancel(during.subscription);
    });

    expect((await reconcile(ledgerhook)).differences).toEqual({ open: 0, repaired: 0 });
    expect([
      await allows(ledgerhook, before.customer),
      await allows(ledgerhook, during.customer),
    ]).toEqual([false, false]);
    expect(await ledgerhook.list('alerts')).toEqual([]);
  });

  test('a dry run records what it would repair, and changes nothing', async () => {
    const { account, ledgerhook, subscribe } = await setUp();
    const { customer, subscription } = await subscribe();
    pass(account, ledgerhook, DAY);
    await reconcile(ledgerhook);
    account.cancel(subscription);
    pass(account, ledgerhook, HOUR);
    const state = () =>
      Promise.all([
        objectsOf(ledgerhook),
        ledgerhook.sql('SELECT key FROM ledgerhook.outbox_events'),
        ledgerhook.sql('SELECT * FROM ledgerhook.reconciliation_cursors'),
      ]);
    const before = await state();

    expect((await reconcile(ledgerhook, { dryRun: true })).differences).toEqual({
      open: 1,
      repaired: 0,
    });
    expect(await ledgerhook.list('differences?state=open')).toMatchObject([
      { local: { status: 'active' }, provider: { status: 'canceled' } },
    ]);
    expect([await state(), await allows(ledgerhook, customer)]).toEqual([before, true]);
    await reconcile(ledgerhook);
    expect([
      await ledgerhook.list('differences?state=open'),
      await allows(ledgerhook, customer),
    ]).toEqual([[], false]);
  });

  test("one customer's run leaves the others and a manual grant alone", async () => {
    const { account, ledgerhook, subscribe } = await setUp();
    const [one, other] = [await subscribe(), await subscribe()];
    await ledgerhook.call('/v1/admin/links', {
      json: { links: [{ stripeId: one.customer, customer: 'the-one' }] },
    });
    await ledgerhook.call('/v1/admin/grants', {
      json: { customer: 'the-one', plan: 'basic', note: 'Contract' },
    });
    pass(account, ledgerhook, HOUR);
    for (const { subscription } of [one, other]) account.cancel(subscription);
    pass(account, ledgerhook, HOUR);

    await reconcile(ledgerhook, { customer: 'the-one' });
    expect([await allows(ledgerhook, 'the-one'), await allows(ledgerhook, other.customer)]).toEqual(
      [false, true],
    );
    expect((await ledgerhook.check('the-one', 'reports')).reason).toBe('grant');
    expect((await ledgerhook.status()).lastReconciledAt).toBeNull();
  });

  test('what needs a person stays open, with an alert, until it is over', async () => {
    const { account, ledgerhook, subscribe } = await setUp();
    const [disputed, unpaid, stuck] = [await subscribe(), await subscribe(), await subscribe()];
    await subscribe('unnamed');
    const dispute = account.dispute(disputed.charge!);
    pass(account, ledgerhook, 2 * HOUR);
    await reconcile(ledgerhook);
    // Dated ahead of Stripe's clock, these stand for states that Stripe itself would show.
    const later = { created: account.now + HOUR };
    await ledgerhook.deliver(
      edited(ofType(unpaid.events, 'invoice.paid')[0]!, { status: 'uncollectible' }, later),
      edited(
        ofType(stuck.events, 'customer.subscription.updated')[0]!,
        { status: 'unpaid' },
        later,
      ),
    );

    await reconcile(ledgerhook);
    const all = ['access_without_payment', 'dispute_open', 'paid_without_access', 'unmapped_price'];
    expect([
      await kinds(ledgerhook, 'differences?state=open'),
      await kinds(ledgerhook, 'alerts'),
    ]).toEqual([all, all]);
    account.closeDispute(dispute, 'won');
    await reconcile(ledgerhook);
    expect(await kinds(ledgerhook, 'differences?state=open')).toEqual(all.toSpliced(1, 1));
    expect(await kinds(ledgerhook, 'alerts')).toEqual(all.toSpliced(1, 1));
  });
});

describe('when Stripe does not answer as it should', () => {
  test('an empty list and a 404 are findings, and downgrade nobody', async () => {
    const { account, stripe, ledgerhook, subscribe } = await setUp();
    const [unlisted, unknown] = [await subscribe(), await subscribe()];
    pass(account, ledgerhook, HOUR);
    stripe.intercept(({ path }) =>
      path === '/v1/subscriptions'
        ? NO_EVENTS
        : path.endsWith(unknown.subscription)
          ? { status: 404 }
          : undefined,
    );

    expect((await reconcile(ledgerhook)).state).toBe('completed');
    expect([
      await allows(ledgerhook, unlisted.customer),
      await allows(ledgerhook, unknown.customer),
    ]).toEqual([true, true]);
    expect(await kinds(ledgerhook, 'differences?state=open')).toEqual([
      'absent_from_list',
      'missing_at_stripe',
    ]);
    stripe.intercept(null);
    await reconcile(ledgerhook);
    expect([
      await ledgerhook.list('differences?state=open'),
      await ledgerhook.list('alerts'),
    ]).toEqual([[], []]);
  });

  test('a 403 or a failed page makes the run partial, says what was left out, and keeps that cursor', async () => {
    const { account, stripe, ledgerhook } = await setUp();
    for (let n = 0; n < 101; n++) account.createCustomer();
    const { customer } = account.checkout({ items: items('pro') });
    pass(account, ledgerhook, HOUR);
    stripe.intercept(({ path, query }) => {
      if (path === '/v1/payouts' || path === '/v1/events') return { status: 403 };
      return path === '/v1/customers' && query.starting_after ? { status: 500 } : undefined;
    });

    expect(await reconcile(ledgerhook)).toMatchObject({
      state: 'partial',
      leftOut: [
        expect.stringMatching(/^events: .*403/),
        expect.stringMatching(/^recent customers: .*500/),
        expect.stringMatching(/^recent payouts: .*403/),
      ],
    });
    expect(await allows(ledgerhook, customer)).toBe(true);
    const cursors = (
      await ledgerhook.sql('SELECT name FROM ledgerhook.reconciliation_cursors')
    ).map(({ name }) => name);
    expect(cursors).toContain('invoice');
    expect(cursors.filter((name) => ['events', 'customer', 'payout'].includes(name))).toEqual([]);
    expect((await ledgerhook.status()).lastReconciledAt).toBeNull();
  });

  test('429s are waited out, one bad object costs no other, and a bad key fails the run', async () => {
    const { account, stripe, ledgerhook } = await setUp();
    const [bad, good] = [1, 2].map(() => account.checkout({ items: items('pro') }));
    pass(account, ledgerhook, HOUR);
    const data = [
      { ...account.retrieve(bad!.subscription!), items: null },
      account.retrieve(good!.subscription!),
    ];
    stripe.intercept(({ path }) => {
      if (stripe.requests.length <= 2) return { status: 429 };
      return path === '/v1/subscriptions'
        ? { status: 200, body: { data } }
        : path === '/v1/events'
          ? NO_EVENTS
          : undefined;
    });
    expect((await reconcile(ledgerhook)).state).toBe('completed');
    expect((await ledgerhook.object(good!.subscription!)).status).toBe('active');
    expect(await ledgerhook.list('differences?state=open')).toMatchObject([
      { kind: 'unreadable', objectId: bad!.subscription },
    ]);

    stripe.intercept(() => ({ status: 401 }));
    expect((await reconcile(ledgerhook)).state).toBe('failed');
  });

  test('with no key, the request says what it needs', async () => {
    const reply = await (
      await start()
    ).request('/v1/admin/reconciliations', { json: { scope: 'recent' } });
    expect(reply.body).toMatchObject({
      status: 409,
      detail: expect.stringContaining('STRIPE_SECRET_KEY'),
    });
  });
});

describe('runs', () => {
  test('go one at a time over all processes, and one that was stopped goes on from its page', async () => {
    const { account, stripe, ledgerhook } = await setUp();
    for (let n = 0; n < 250; n++) account.createCustomer();
    pass(account, ledgerhook, HOUR);
    let stopped: Promise<void> | undefined;
    stripe.intercept(({ path, query }) => {
      if (path === '/v1/customers' && query.starting_after) stopped ??= ledgerhook.stop();
      return path === '/v1/events' ? NO_EVENTS : undefined;
    });
    const api = await beside(ledgerhook, { role: 'api' });
    const ids = [await begin(api, { scope: 'full' }), await begin(api, { scope: 'recent' })];
    await until('the worker has been stopped', () => stopped !== undefined);
    await stopped;

    await Promise.all([
      beside(ledgerhook, { role: 'worker' }),
      beside(ledgerhook, { role: 'worker' }),
    ]);
    expect(await Promise.all(ids.map((id) => ended(api, id)))).toMatchObject([
      { state: 'completed', objects: 250 },
      { state: 'completed' },
    ]);
    const pages = stripe.requests
      .filter(({ path }) => path === '/v1/customers' || path === '/v1/payouts')
      .map(({ path }) => path[4]);
    expect(pages.join('')).toBe('cccpcccp');
  });

  test('share one pace among all processes', async () => {
    const { ledgerhook } = await setUp();
    const other = await beside(ledgerhook);
    const turnOf = (service: Ledgerhook) =>
      takeTurn({ query: (sql, values) => service.sql(sql, values) }, HOUR * 1000, new Date(0));
    const waits = await Promise.all([ledgerhook, other, ledgerhook, other].map(turnOf));
    expect(waits.map((ms) => Math.abs(Math.round(ms / 1000 / HOUR))).sort((a, b) => a - b)).toEqual(
      [0, 1, 2, 3],
    );
  });

  test('come each night in the time zone that is set: full at first and weekly, and once for missed nights', async () => {
    const env = { RECONCILE_CRON: '0 3 * * *', RECONCILE_TIMEZONE: 'Asia/Tokyo' };
    const { account, ledgerhook } = await setUp(newShop(), { env });
    await beside(ledgerhook);
    const nightAt = async (moment: number, count: number) => {
      pass(account, ledgerhook, moment - account.now);
      await until(
        `run ${count} is there`,
        async () => (await ledgerhook.list('reconciliations')).length >= count,
      );
      await ended(ledgerhook, count);
    };
    await nightAt(START + 18 * HOUR, 1);
    await nightAt(START + 3 * DAY + 18 * HOUR, 2);
    await nightAt(START + 7 * DAY + 18 * HOUR, 3);
    expect(
      (await ledgerhook.list('reconciliations')).map(({ scope }: { scope: string }) => scope),
    ).toEqual(['full', 'recent', 'full']);
    expect(await ledgerhook.sql('SELECT FROM ledgerhook.scheduler')).toHaveLength(1);
  });

  test("cover a connected account under that account's name", async () => {
    const { account, ledgerhook } = await setUp(newShop({ account: 'acct_listed' }), {
      env: { STRIPE_CONNECTED_ACCOUNTS: 'acct_listed' },
    });
    const { customer, subscription } = account.checkout({ items: items('pro') });
    pass(account, ledgerhook, HOUR);
    await reconcile(ledgerhook);
    expect([
      await allows(ledgerhook, customer),
      (await ledgerhook.object(subscription!)).account,
    ]).toEqual([true, 'acct_listed']);
  });

  test('take live subscriptions in turns where all of them each night would pass the budget', async () => {
    const accounts = Array.from({ length: 84 }, (_, n) => `acct_${n}`).join(',');
    const { account, stripe, ledgerhook, hideEvents } = await setUp();
    for (let n = 0; n < 150; n++) account.createSubscription({ items: items('pro') });
    await ledgerhook.deliverTogether(ofType(account.takeEvents(), 'customer.subscription.updated'));
    pass(account, ledgerhook, 2 * HOUR);
    hideEvents();
    await ledgerhook.restart({ env: { STRIPE_CONNECTED_ACCOUNTS: accounts } });

    const run = await reconcile(ledgerhook);
    expect(run.notes).toEqual([
      expect.stringContaining('150 live subscriptions are taken in turns, over 2 runs'),
    ]);
    expect(run.budget).toMatchObject({ allowed: 5000 });
    const live = stripe.requests.filter(
      ({ path, query, account }) => path === '/v1/subscriptions' && !query.status && !account,
    );
    expect(live).toHaveLength(1);
    const [cursor] = await ledgerhook.sql(
      `SELECT after FROM ledgerhook.reconciliation_cursors WHERE name = 'live' AND account = ''`,
    );
    await reconcile(ledgerhook);
    const pages = stripe.requests.filter(
      ({ path, query, account }) => path === '/v1/subscriptions' && !query.status && !account,
    );
    expect(pages.map(({ query }) => query.starting_after)).toEqual([undefined, cursor.after]);
  });
});

describe('import', () => {
  test('brings an account in quietly, beside live webhooks', async () => {
    const account = newShop();
    const [veteran, leaver] = ['metered', 'pro'].map((price) =>
      account.checkout({ items: items(price) }),
    );
    const pass30 = account.checkout({ items: items('pass') });
    advanceTo(account, APRIL - DAY);
    const replacement = account.checkout({ customer: leaver!.customer, items: items('pro') });
    advanceTo(account, APRIL + DAY);
    const old = account.takeEvents();
    const { stripe, ledgerhook } = await setUp(account);
    await ledgerhook.deliver(
      ofType(old, 'customer.subscription.updated').findLast(
        ({ data }) => data.object.id === leaver!.subscription,
      )!,
    );

    let release = () => {};
    const held = new Promise<undefined>((resolve) => (release = () => resolve(undefined)));
    stripe.intercept(({ path }) => (path === '/v1/customers' ? held : undefined));
    account.advance(5);
    ledgerhook.clock.set(account.now);
    const id = await begin(ledgerhook, { scope: 'import' });
    await until(
      'lookups say so',
      async () => (await ledgerhook.check(veteran!.customer, 'sso')).reason === 'processing',
    );

    pass(account, ledgerhook, 5);
    account.cancel(leaver!.subscription!);
    const newcomer = account.checkout({ items: items('metered') });
    await ledgerhook.deliverTogether([
      ...account.takeEvents(),
      ...ofType(old, 'invoice.paid').slice(0, 1),
    ]);
    release();
    expect(await ended(ledgerhook, id)).toMatchObject({
      state: 'completed',
      differences: { open: 0, repaired: 0 },
    });

    expect(await ledgerhook.check(leaver!.customer, 'sso')).toMatchObject({
      allowed: true,
      processing: false,
      source: { id: replacement.subscription },
    });
    expect(await ledgerhook.check(pass30.customer, 'sso')).toMatchObject({ reason: 'expired' });
    const told = await ledgerhook.messages('entitlements.changed', leaver!.customer);
    expect(told.filter(({ features }) => !features.sso.allowed)).toEqual([]);
    expect(
      await ledgerhook.sql(
        `SELECT data ->> 'id' AS id FROM ledgerhook.outbox_events WHERE type = 'invoice.paid'`,
      ),
    ).toEqual([{ id: newcomer.invoice }]);
    const credits = async (customer: string) =>
      (await ledgerhook.call(`/v1/customers/${customer}/credits/calls`)).balance;
    expect([await credits(veteran!.customer), await credits(newcomer.customer)]).toEqual([0, 1000]);

    pass(account, ledgerhook, MAY + 2 * HOUR - account.now);
    await ledgerhook.deliverTogether(account.takeEvents());
    expect(await credits(veteran!.customer)).toBe(1000);
  });

  test('sends no message for an old purchase whose items take a read of their own', async () => {
    const account = newShop();
    const { customer } = account.checkout({ items: items('export') });
    account.advance(40 * DAY);
    const { ledgerhook } = await setUp(account);
    await reconcile(ledgerhook, { scope: 'import' });
    expect((await ledgerhook.check(customer, 'export')).allowed).toBe(true);
    expect(await ledgerhook.sql('SELECT key FROM ledgerhook.outbox_events')).toEqual([]);
  });

  test('that could not list subscriptions leaves lookups processing until one does', async () => {
    const account = newShop();
    account.checkout({ items: items('pro') });
    account.advance(DAY);
    const { stripe, ledgerhook } = await setUp(account);
    const isProcessing = async () => (await ledgerhook.check('anyone', 'sso')).processing;
    const refuse = (list: string) =>
      stripe.intercept(({ path }) => (path === list ? { status: 403 } : undefined));

    refuse('/v1/subscriptions');
    expect((await reconcile(ledgerhook, { scope: 'import' })).notes).toEqual([
      expect.stringContaining('processing'),
    ]);
    expect(await isProcessing()).toBe(true);
    refuse('/v1/payouts');
    expect((await reconcile(ledgerhook, { scope: 'import' })).state).toBe('partial');
    expect(await isProcessing()).toBe(false);
  });

  test('records no difference for a sale that it lists before the webhook comes', async () => {
    const { account, stripe, ledgerhook } = await setUp();
    stripe.intercept(({ path }) => {
      if (path !== '/v1/customers') return;
      pass(account, ledgerhook, 10);
      account.checkout({ items: items('pro') });
    });
    const { objects, differences } = await reconcile(ledgerhook, { scope: 'import' });
    expect([objects > 0, differences]).toEqual([true, { open: 0, repaired: 0 }]);
    expect(await ledgerhook.list('alerts')).toEqual([]);
  });

  test('the first night of an install that never imported acts on nothing from before it', async () => {
    const account = newShop();
    const { customer } = account.checkout({ items: [...items('pro'), ...items('metered')] });
    account.advance(DAY);
    const { ledgerhook } = await setUp(account, { env: { RECONCILE_CRON: '0 3 * * *' } });
    pass(account, ledgerhook, 3 * HOUR);
    await until(
      'the night has come',
      async () => (await ledgerhook.list('reconciliations')).length > 0,
    );
    expect((await ended(ledgerhook, 1)).differences).toEqual({ open: 0, repaired: 0 });
    expect(await allows(ledgerhook, customer)).toBe(true);
    expect(
      await ledgerhook.sql(
        'SELECT key FROM ledgerhook.outbox_events UNION SELECT key FROM ledgerhook.credit_lots',
      ),
    ).toEqual([]);
  });
});
