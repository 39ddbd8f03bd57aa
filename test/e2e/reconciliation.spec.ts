import { describe, expect, test } from '@jest/globals';
import type { SandboxAccount } from '@ledgerhook/sandbox';
import { iso } from '../support/api.js';
import { perTest, type Ledgerhook } from '../support/ledgerhook.js';
import {
  allows,
  kinds,
  NO_EVENTS,
  objectsOf,
  pass,
  reconcile,
  shopsOn,
} from '../support/reconcile.js';
import { newShop, SHOP_POLICY } from '../support/shop.js';
import {
  advanceTo,
  APRIL,
  DAY,
  edited,
  HOUR,
  items,
  ofType,
  shuffled,
  START,
} from '../support/stripe.js';

const services = perTest();
const { start } = services;
const setUp = shopsOn(services);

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
