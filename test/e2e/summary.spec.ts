import { describe, expect, test } from '@jest/globals';
import { LedgerhookClient } from '@ledgerhook/client';
import { APP_KEY, iso } from '../support/api.js';
import { perTest, shared, type Ledgerhook } from '../support/ledgerhook.js';
import { kinds, pass, reconcile, shopsOn } from '../support/reconcile.js';
import {
  advanceTo,
  APRIL,
  DAY,
  items,
  MAY,
  newAccount,
  shuffled,
  START,
} from '../support/stripe.js';
import { until } from '../support/wait.js';

const clientOf = ({ url }: Ledgerhook) =>
  new LedgerhookClient({ url, apiKey: APP_KEY, whenUnreachable: 'throw' });
const changeOf = async (ledgerhook: Ledgerhook, id: string) =>
  (await clientOf(ledgerhook).customer(id)).scheduledChange;
const TO_BASIC = { at: iso(APRIL), plans: [{ plan: 'basic', quantity: 2, price: 'price_basic' }] };
const DOWNGRADE = { phases: [{ items: items('basic', 2) }] };

describe('from webhooks', () => {
  const service = shared({
    now: START,
    policy: `
customerKey: tenant_id
defaultPlan: free
plans:
  free: { features: { projects: 3 } }
  basic: { stripe: price_basic, features: { projects: 10 }, credits: { ai: 5 }, duration: 30d }
  pro:
    stripe: [price_pro]
    trial: 14d
    replaces: [free]
    features: { sso: true, projects: unlimited, seats: { perUnit: 1 } }
    credits: { ai: { amount: 100, per: month, expires: 365d } }
    allowances: { exports: { amount: 20, every: month } }
`,
  });

  function subscribed(more = {}) {
    service().clock.set(START);
    const account = newAccount();
    const { customer, subscription } = account.checkout({ items: items('pro', 3), ...more });
    const deliver = () => {
      service().clock.set(account.now);
      return service().deliverTogether(account.takeEvents());
    };
    const plan = async () => (await clientOf(service()).customer(customer)).plans[0];
    return { account, customer, subscription: subscription!, deliver, plan };
  }

  test('summaries that are asked for together are those of each customer alone', async () => {
    const [leaving, staying] = [subscribed(), subscribed()];
    const schedule = leaving.account.createSchedule({ subscription: leaving.subscription });
    leaving.account.updateSchedule(schedule, DOWNGRADE);
    await leaving.deliver();
    await staying.deliver();
    const ids = Array.from({ length: 5 }, () => [
      leaving.customer,
      staying.customer,
      'nobody',
    ]).flat();
    const together = await Promise.all(ids.map((id) => clientOf(service()).customer(id)));
    expect(together.slice(0, 3)).toMatchObject([
      { scheduledChange: TO_BASIC },
      { scheduledChange: null },
      { scheduledChange: null },
    ]);
    for (const [index, id] of ids.entries())
      expect(together[index]).toEqual(await clientOf(service()).customer(id));
  });

  test('the catalogue lists the policy’s plans in its order', async () => {
    const plans = await clientOf(service()).plans();
    expect(plans).toMatchObject([
      { plan: 'free', default: true, stripe: [], trialSeconds: null },
      {
        plan: 'basic',
        stripe: ['price_basic'],
        credits: { ai: { amount: 5 } },
        durationSeconds: 30 * DAY,
      },
      {
        plan: 'pro',
        default: false,
        addOn: false,
        trialSeconds: 14 * DAY,
        replaces: ['free'],
        features: { sso: true, projects: 'unlimited', seats: { perUnit: 1 } },
        credits: { ai: { amount: 100, per: 'month', expiresAfterSeconds: 365 * DAY } },
        allowances: { exports: { amount: 20, every: 'month' } },
      },
    ]);
  });

  test('an unknown id has the default plan', async () => {
    expect(await clientOf(service()).customer('nobody/1')).toMatchObject({
      customer: 'nobody/1',
      plans: [
        {
          plan: 'free',
          quantity: 1,
          reason: 'default',
          source: null,
          renewsAt: null,
          replaced: false,
        },
      ],
      scheduledChange: null,
      overdue: null,
      balances: { ai: { balance: 0 } },
    });
  });

  test('a subscriber’s summary follows a cancellation and a failed renewal', async () => {
    const { account, customer, subscription, deliver, plan } = subscribed({
      subscriptionMetadata: { tenant_id: 'acme' },
    });
    await deliver();
    const source = { type: 'subscription', id: subscription };
    expect(await clientOf(service()).customer('acme')).toMatchObject({
      plans: [
        {
          plan: 'pro',
          quantity: 3,
          reason: 'subscribed',
          source,
          renewsAt: iso(APRIL),
          cancelsAt: null,
          endsAt: null,
        },
        { plan: 'free', replaced: true },
      ],
      features: (await service().entitlements('acme')).features,
      balances: { ai: { balance: 100 }, exports: { balance: 20 } },
    });

    account.advance(DAY);
    account.scheduleCancellation(subscription);
    await deliver();
    expect(await plan()).toMatchObject({
      renewsAt: null,
      cancelsAt: iso(APRIL),
      endsAt: iso(APRIL),
    });

    account.advance(DAY);
    account.withdrawCancellation(subscription);
    account.setPaymentOutcome(customer, 'declines');
    advanceTo(account, APRIL + DAY);
    await deliver();
    const { overdue, features } = await clientOf(service()).customer('acme');
    expect(overdue).toMatchObject({ amount: 9000, source });
    expect(await plan()).toMatchObject({
      reason: 'grace',
      cancelsAt: null,
      endsAt: features.sso!.endsAt,
    });
  });

  test.each([1, 2, 3, 4])(
    'a pending downgrade shows, with its events in order %i',
    async (seed) => {
      const { account, customer, subscription } = subscribed();
      const schedule = account.createSchedule({ subscription });
      account.updateSchedule(schedule, { phases: [{ items: items('basic', 9) }] });
      account.updateSchedule(schedule, DOWNGRADE);
      await service().deliver(...shuffled(account.takeEvents(), seed));
      expect(await changeOf(service(), customer)).toEqual({
        ...TO_BASIC,
        source: { type: 'subscription', id: subscription },
      });
      expect((await service().check(customer, 'sso')).allowed).toBe(true);
    },
  );

  test.each(['released', 'canceled', 'carried out'])(
    'it is gone once it is %s, whatever comes late',
    async (how) => {
      const { account, customer, subscription, deliver } = subscribed();
      const schedule = account.createSchedule({ subscription, ...DOWNGRADE });
      const early = account.takeEvents();
      if (how === 'released') account.releaseSchedule(schedule);
      else if (how === 'canceled') account.cancelSchedule(schedule);
      else advanceTo(account, APRIL + DAY);
      await deliver();
      await service().deliverTogether(early);
      expect(await changeOf(service(), customer)).toBeNull();
    },
  );

  test('a phase that changes nothing is passed over, and a schedule’s cancellation shows', async () => {
    const { account, customer, subscription, deliver, plan } = subscribed();
    const phases = [{ items: items('pro', 3) }, { items: items('unnamed') }];
    account.createSchedule({ subscription, phases, endBehavior: 'cancel' });
    await deliver();
    expect(await changeOf(service(), customer)).toMatchObject({
      at: iso(MAY),
      plans: [{ plan: null, price: 'price_unnamed' }],
    });
    expect(await plan()).toMatchObject({ renewsAt: iso(APRIL), cancelsAt: iso(MAY + 31 * DAY) });
  });
});

describe('with a key for Stripe', () => {
  const openShop = shopsOn(perTest());

  test.each(['prod_basic', 'basic_monthly'])(
    'a scheduled price is found under %s',
    async (name) => {
      const account = newAccount();
      account.createPrice({
        id: 'price_small',
        product: 'prod_basic',
        lookupKey: 'basic_monthly',
        amount: 900,
      });
      const policy = `plans: { basic: { stripe: [${name}] }, pro: { stripe: [price_pro] } }`;
      const { ledgerhook, subscribe } = await openShop(account, { policy });
      const { customer, subscription } = await subscribe();
      account.createSchedule({ subscription, phases: [{ items: items('small') }] });
      await ledgerhook.deliverTogether(account.takeEvents());
      await until(
        'the price is fetched',
        async () => (await changeOf(ledgerhook, customer))!.plans[0]!.plan !== null,
      );
      expect((await changeOf(ledgerhook, customer))!.plans).toEqual([
        { plan: 'basic', quantity: 1, price: 'price_small' },
      ]);
    },
  );

  test('an import brings a schedule, and each kind of run repairs one whose events are lost', async () => {
    const { account, ledgerhook, hideEvents } = await openShop();
    hideEvents();
    const { customer, subscription } = account.checkout({ items: items('pro') });
    const schedule = account.createSchedule({ subscription: subscription!, ...DOWNGRADE });
    pass(account, ledgerhook, DAY);
    await reconcile(ledgerhook, { scope: 'import' });
    expect(await changeOf(ledgerhook, customer)).toMatchObject(TO_BASIC);
    expect(await kinds(ledgerhook, 'differences?state=repaired')).toEqual([]);

    for (const [index, run] of [{ scope: 'recent' }, { scope: 'full' }, { customer }].entries()) {
      account.updateSchedule(schedule, { phases: [{ items: items('basic', 5 + index) }] });
      pass(account, ledgerhook, DAY);
      expect(await reconcile(ledgerhook, run)).toMatchObject({
        state: 'completed',
        differences: { repaired: 1 },
      });
      expect((await changeOf(ledgerhook, customer))!.plans[0]!.quantity).toBe(5 + index);
    }
  });

  test('a key that may not read schedules leaves a note, and the run completes', async () => {
    const { stripe, ledgerhook, subscribe } = await openShop();
    const { customer } = await subscribe();
    stripe.permit({ unreadable: ['subscription_schedules'] });
    for (const run of [{ scope: 'import' }, { scope: 'recent' }, { customer }]) {
      expect(await reconcile(ledgerhook, run)).toMatchObject({
        state: 'completed',
        leftOut: [],
        notes: [expect.stringContaining('may not read subscription schedules')],
      });
    }
  });
});
