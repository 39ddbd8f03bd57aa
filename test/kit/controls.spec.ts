import assert from 'node:assert';
import { afterAll, afterEach, beforeAll, describe, expect, it } from '@jest/globals';
import { LedgerhookClient, verifyMessage } from '@ledgerhook/client';
import { startLedgerhook, type TestLedgerhook } from '@ledgerhook/testing';
import { startDestination, type Behaviour } from '../support/destination.js';
import { until } from '../support/wait.js';

const START = '2027-03-01T00:00:00.000Z';
const POLICY = {
  customerKey: 'tenant_id',
  defaultPlan: 'free',
  plans: {
    free: { features: { projects: 3 }, allowances: { exports: { amount: 2, every: 'day' } } },
    basic: { stripe: ['basic_monthly', 'basic_yearly'], features: { projects: 10 } },
    pro: {
      stripe: ['price_1Pro', 'price_2Pro'],
      trial: '14d',
      features: { sso: true, projects: 50, seats: { perUnit: 1 } },
      credits: { ai: { amount: 1000, per: 'month' } },
    },
    enterprise: {
      stripe: ['prod_enterprise'],
      features: { sso: true, projects: 500 },
      access: { subscriptionRefund: 'revoke', openDispute: 'suspend' },
    },
    extra: { addOn: true, stripe: ['price_extra'], features: { projects: { perUnit: 10 } } },
    pack: { addOn: true, stripe: ['pack'], credits: { ai: { amount: 500, expires: '10d' } } },
  },
  balances: { ai: { lowAt: 100 } },
};

let billing: TestLedgerhook;
let application: Awaited<ReturnType<typeof startDestination>> | undefined;

beforeAll(async () => {
  billing = await startLedgerhook({ policy: POLICY, now: START });
});
afterEach(async () => {
  await billing.sendMessagesTo(null);
  await application?.close();
  application = undefined;
  // Nothing that a call caused may still be on its way: the longest wait of a fetch is 30 s.
  const { length } = billing.messages;
  const { inbox } = await admin('status');
  await billing.advance('1m');
  const late = billing.messages.slice(length);
  await billing.reset();
  assert.deepEqual({ inbox, late }, { inbox: { pending: 0, dead: 0 }, late: [] });
});
afterAll(() => billing.stop());

async function admin(path: string, body?: object): Promise<any> {
  const reply = await fetch(`${billing.url}/v1/admin/${path}`, {
    headers: { authorization: `Bearer ${billing.adminKey}`, 'idempotency-key': path },
    ...(body && { method: 'POST', body: JSON.stringify(body) }),
  });
  const json = await reply.json();
  if (!reply.ok) throw new Error(JSON.stringify(json));
  return json;
}

async function receive(behaviour?: Behaviour) {
  application = await startDestination(behaviour);
  await billing.sendMessagesTo(application.url);
  return application;
}

const sso = async (customer = 'acme') => (await billing.client.check(customer, 'sso')).reason;
const projects = async () => (await billing.client.check('acme', 'projects')).limit;
const credits = () => billing.client.balance('acme', 'ai');
const timesOf = (type: string) =>
  billing.messages
    .filter((one) => one.type === type)
    .map(({ timestamp }) => timestamp.slice(5, 16));

describe('time', () => {
  it('runs a trial into a failed payment, through grace, and back', async () => {
    await billing.subscribe('acme', 'pro', { quantity: 3, trial: '14d' });
    expect(await sso()).toBe('trial');
    expect((await billing.client.check('acme', 'seats')).limit).toBe(3);

    await billing.failPayments('acme');
    await billing.advance('15d');
    expect(await sso()).toBe('grace');
    // The charge failed on 15 March at 01:00, and grace lasts 7 days.
    await billing.advance(new Date('2027-03-22T00:59:59Z'));
    expect(await sso()).toBe('grace');
    await billing.advance('1s');
    expect(await sso()).toBe('payment_failed');

    expect((await billing.recoverPayments('acme')).invoices).toHaveLength(1);
    expect(await sso()).toBe('subscribed');
    expect(await credits()).toBe(1000);
  });

  it('lets each thing happen at its own time within one long step', async () => {
    await billing.subscribe('acme', 'pro');
    await billing.failPayments('acme');
    await billing.advance('3mo');

    expect(billing.now.toISOString()).toBe('2027-06-01T00:00:00.000Z');
    expect(timesOf('invoice.payment_failed')).toEqual(
      ['01', '04', '09', '16'].map((day) => `04-${day}T01:00`),
    );
    const lockedOut = billing.messages.find(
      (one) => one.type === 'entitlements.changed' && !one.data.features.sso!.allowed,
    );
    expect(lockedOut?.timestamp).toBe('2027-04-08T01:00:00.000Z');
    expect(timesOf('alert.raised')).toEqual([]);
  });

  it('renews, also from the hour between the period and its charge', async () => {
    await billing.subscribe('acme', 'pro');
    await billing.renew('acme');
    expect(await credits()).toBe(2000);
    await billing.advance(new Date('2027-05-01T00:30:00Z'));
    await billing.renew('acme');
    expect(timesOf('invoice.paid')).toEqual(['03-01T00:00', '04-01T01:00', '05-01T01:00']);
  });

  it("reminds of the application's own trial three days before it ends", async () => {
    await billing.client.startTrial('acme', 'pro');
    expect(timesOf('entitlements.changed')).toEqual(['03-01T00:00']);
    await billing.advance('1mo');
    expect(timesOf('trial.ending')).toEqual(['03-12T00:00']);
    expect(timesOf('entitlements.changed')).toEqual(['03-01T00:00', '03-15T00:00']);
  });

  it('expires credits, resets allowances and returns a reservation', async () => {
    await billing.buy('acme', 'pack');
    await billing.client.spend('acme', 'exports', { amount: 2, idempotencyKey: 'a' });
    await billing.client.reserve('acme', 'ai', {
      amount: 200,
      ttlSeconds: 60,
      idempotencyKey: 'b',
    });
    expect([await credits(), await billing.client.balance('acme', 'exports')]).toEqual([300, 0]);
    await billing.advance('1d');
    expect([await credits(), await billing.client.balance('acme', 'exports')]).toEqual([500, 2]);
    await billing.advance('20d');
    expect(await credits()).toBe(0);
    expect(timesOf('credits.low')).toEqual(['03-11T00:00']);
  });

  it('keeps customers apart when calls overlap', async () => {
    const names = ['a', 'b', 'c', 'd'];
    await Promise.all(names.map((name) => billing.subscribe(name, 'pro')));
    expect(timesOf('invoice.paid')).toEqual(names.map(() => '03-01T00:00'));
  });
});

describe('what is sold', () => {
  it('changes between a lookup key, a price and a product, and back', async () => {
    await billing.subscribe('acme', 'basic');
    const limits = [await projects()];
    for (const plan of ['pro', 'enterprise', 'basic']) {
      await billing.change('acme', plan);
      limits.push(await projects());
    }
    expect(limits).toEqual([10, 50, 500, 10]);
  });

  it('sells a plan by the month and by the year', async () => {
    await billing.subscribe('monthly', 'pro');
    await billing.subscribe('acme', 'pro', { interval: 'year' });
    expect(await credits()).toBe(12_000);
    await billing.subscribe('named', 'basic', { price: 'basic_yearly' });
    const { plans } = await billing.client.customer('named');
    expect(plans.find(({ plan }) => plan === 'basic')?.renewsAt).toBe('2028-03-01T00:00:00.000Z');
  });

  it('adds, changes and removes an add-on, and keeps it through a change of plan', async () => {
    await billing.subscribe('acme', 'basic', { addOns: { extra: 2 } });
    expect(await projects()).toBe(30);
    await billing.change('acme', 'pro');
    expect(await projects()).toBe(70);
    await billing.change('acme', 'extra', { quantity: 0 });
    expect(await projects()).toBe(50);
    await billing.change('acme', 'extra');
    expect(await projects()).toBe(60);
  });

  it('takes the main subscription where an add-on has its own', async () => {
    await billing.subscribe('acme', 'pro');
    await billing.subscribe('acme', 'extra');
    await billing.cancel('acme');
    expect(await projects()).toBe(13);
  });

  it("downgrades and cancels at the period's end", async () => {
    await billing.subscribe('acme', 'pro');
    await billing.change('acme', 'basic', { atPeriodEnd: true });
    expect((await billing.client.customer('acme')).scheduledChange).toMatchObject({
      at: '2027-04-01T00:00:00.000Z',
      plans: [{ plan: 'basic' }],
    });
    expect(await projects()).toBe(50);
    await billing.renew('acme');
    await billing.cancel('acme', { atPeriodEnd: true });
    expect(await projects()).toBe(10);
    await billing.advance(new Date('2027-05-01'));
    expect(await projects()).toBe(3);
  });

  it('gives nothing for a declined checkout until it is paid', async () => {
    await billing.subscribe('acme', 'pro', { declined: true });
    await billing.buy('acme', 'pack');
    expect([await projects(), await credits()]).toEqual([3, 0]);
    await billing.recoverPayments('acme');
    expect([await projects(), await credits()]).toEqual([50, 1000]);
  });

  it('refunds the payment that is named', async () => {
    await billing.buy('acme', 'pack');
    await billing.subscribe('acme', 'enterprise');
    await billing.refund('acme', { plan: 'pack' });
    expect([await projects(), await credits()]).toEqual([500, 0]);
    await billing.refund('acme');
    expect(await projects()).toBe(3);
  });

  it('opens a dispute, and closes it', async () => {
    await billing.subscribe('acme', 'enterprise');
    await billing.dispute('acme');
    expect(await sso()).toBe('disputed');
    await billing.closeDispute('acme', 'won');
    expect(await sso()).toBe('subscribed');
  });

  it("takes Stripe's own ids, and passes other actions to the stand-in", async () => {
    const { stripeCustomer, subscription } = await billing.subscribe('cus_123', 'pro');
    expect([stripeCustomer, await sso('cus_123')]).toEqual(['cus_123', 'subscribed']);
    await billing.stripe.pause(subscription);
    expect(await billing.stripe.retrieve(subscription)).toMatchObject({ status: 'paused' });
    expect((await billing.client.check('cus_123', 'sso')).allowed).toBe(false);
  });

  it('lets a test make its own price, customer and checkout', async () => {
    const { stripe } = billing;
    const price = await stripe.createPrice({ product: 'prod_enterprise', amount: 9900 });
    const customer = await stripe.createCustomer(undefined);
    await stripe.updateCustomer(customer, { metadata: { tenant_id: 'acme' } });
    await stripe.checkout({ customer, items: [{ price, quantity: 2 }], trialDays: 7 });
    expect([await sso(), await projects()]).toEqual(['trial', 500]);
  });

  it.each([
    ['checkout', [], 'items must'],
    ['checkout', [{ items: [{ quantity: 2 }] }], 'items.0.price must be plain text'],
    ['createPrice', [{ amount: '9.99' }], 'amount must be a whole number'],
    ['createCustomer', ['cus_1'], 'Argument 1 of createCustomer must be an object'],
    ['updateCustomer', ['cus_1', { tenant_id: 'a' }], 'tenant_id is not a known field'],
    ['pause', [{ subscription: 'sub_1' }], 'Argument 1 of pause must be text'],
    ['pause', ['sub_1', 'now'], 'pause was given too many arguments'],
  ])('names the mistake in stripe.%s(...%j)', async (action, args, message) => {
    await expect(billing.stripe[action](...args)).rejects.toThrow(message);
  });

  it("carries out an operator's cancellation and a reconciliation", async () => {
    const { subscription } = await billing.subscribe('acme', 'pro');
    await billing.advance('1d');
    await admin(`subscriptions/${subscription}/cancel`, { when: 'now', note: 'Asked to' });
    await billing.settle();
    expect(await projects()).toBe(3);
    const { id } = await admin('reconciliations', { scope: 'full' });
    await billing.settle();
    expect(await admin(`reconciliations/${id}`)).toMatchObject({ state: 'completed' });
  });
});

describe('messages', () => {
  it('reach the application in order, and verify although the clock has moved', async () => {
    const { calls } = await receive();
    await billing.subscribe('acme', 'pro');
    await billing.advance('2mo');

    expect(calls.length).toBeGreaterThan(3);
    expect(
      calls.map(({ body, headers }) => verifyMessage(body, headers, billing.webhookSecret)),
    ).toEqual(billing.messages);
  });

  it('fail the call when the application refuses one, and come again', async () => {
    const receiver = await receive(({ type }) => (type === 'invoice.paid' ? 500 : 204));
    await expect(billing.subscribe('acme', 'pro')).rejects.toThrow(
      'Your webhook did not accept invoice.paid. Answered 500.',
    );
    expect(await sso()).toBe('subscribed');
    receiver.behaviour = () => 204;
    await billing.settle();
    expect(receiver.ofType('invoice.paid')).toHaveLength(2);
    expect(receiver.ofType('subscription.changed')).toHaveLength(1);
  });

  it('include those that the handler itself causes', async () => {
    const receiver = await receive(({ type }, response) => {
      if (type !== 'invoice.paid') return 204;
      void billing.client
        .spend('acme', 'ai', { amount: 950, idempotencyKey: 'welcome' })
        .then(() => response.end());
    });
    await billing.subscribe('acme', 'pro');
    expect(receiver.ofType('credits.low')).toMatchObject([{ data: { balance: 50 } }]);
  });

  it("let the handler's caching client see the state of their own moment", async () => {
    const { url, apiKey } = billing;
    const options = { url, apiKey, whenUnreachable: 'throw', timeoutMs: 30_000 } as const;
    const client = new LedgerhookClient({ ...options, cache: true });
    const seen: string[] = [];
    await receive(({ type }, response) => {
      void client.check('acme', 'sso').then(({ reason }) => {
        if (type === 'entitlements.changed') seen.push(reason);
        response.end();
      });
    });
    await billing.subscribe('acme', 'pro', { trial: '14d' });
    await billing.failPayments('acme');
    await billing.advance('25d').finally(() => client.close());
    expect(seen).toEqual(['trial', 'subscribed', 'grace', 'payment_failed']);
  });

  it('do not come again after a test has emptied their list', async () => {
    await billing.subscribe('acme', 'pro');
    billing.messages.length = 0;
    await billing.settle();
    expect(billing.messages).toEqual([]);
    await billing.subscribe('globex', 'pro');
    expect(billing.messages.length).toBeGreaterThan(0);
    for (const { data } of billing.messages) expect(data).toMatchObject({ customer: 'globex' });
  });

  it('go out between calls too, and only of the types that are wanted', async () => {
    const receiver = await receive();
    await billing.sendMessagesTo(receiver.url, { types: ['credits.low'] });
    await billing.buy('acme', 'pack');
    await billing.client.startTrial('acme', 'pro');
    await billing.client.spend('acme', 'ai', { amount: 450, idempotencyKey: 'a' });
    await until('a message has come', () => receiver.calls.length > 0);
    expect(receiver.calls.map(({ type }) => type)).toEqual(['credits.low']);
  });
});

describe('reset', () => {
  it('forgets everything, also what the service holds in memory', async () => {
    const spend = () => billing.client.spend('acme', 'ai', { amount: 300, idempotencyKey: 'a' });
    const { messages } = billing;
    const first = await billing.subscribe('acme', 'pro');
    await billing.advance('2mo 1h');
    await spend();
    await billing.client.startTrial('other', 'pro');
    expect([await sso(), await sso('other')]).toEqual(['subscribed', 'trial']);

    await billing.reset();

    expect([billing.now.toISOString(), messages]).toEqual([START, []]);
    expect([await sso(), await sso('other')]).toEqual(['not_entitled', 'not_entitled']);
    expect(await spend()).toMatchObject({ spent: false });
    await expect(billing.stripe.retrieve(first.subscription)).rejects.toThrow('No such object');
    const second = await billing.subscribe('acme', 'pro');
    expect(second.subscription).not.toBe(first.subscription);
    expect(await spend()).toMatchObject({ balance: 700 });
    await billing.client.startTrial('other', 'pro');
    expect((await admin('status')).alerts.open).toBe(0);
  });
});

describe('a mistake', () => {
  it.each<[string, (billing: any) => Promise<unknown>]>([
    ['no plan "gold". It has: free, basic, pro', (b) => b.subscribe('new', 'gold')],
    ['no plan "constructor"', (b) => b.buy('new', 'constructor')],
    ['"free" cannot be bought', (b) => b.subscribe('new', 'free')],
    ['has no price "price_x"', (b) => b.subscribe('new', 'pro', { price: 'price_x' })],
    ['quantty is not a known field', (b) => b.subscribe('new', 'pro', { quantty: 2 })],
    ['quantity must be a whole number', (b) => b.subscribe('new', 'pro', { quantity: 0 })],
    ['options must be an object', (b) => b.subscribe('new', 'pro', 3)],
    ['whole days', (b) => b.subscribe('new', 'pro', { trial: '36h' })],
    ['price_extra is already sold monthly', (b) => b.buy('new', 'extra')],
    ['customer must be', (b) => b.cancel()],
    ['new has no subscription', (b) => b.cancel('new')],
    ['no customer "new"', (b) => b.failPayments('new')],
    ['no basic to remove', (b) => b.change('acme', 'basic', { quantity: 0 })],
    ['changes nothing', (b) => b.change('acme', 'pro')],
    ['Set `subscription`', (b) => b.cancel('acme', { subscription: 'basic' })],
    ['no payment for pack', (b) => b.refund('acme', { plan: 'pack' })],
    ['2000 cents left to refund', (b) => b.refund('acme', { amount: 2001 })],
    ['no open dispute', (b) => b.closeDispute('acme', 'won')],
    ['"15 days" is not a duration', (b) => b.advance('15 days')],
    ['"-1d" is not a duration', (b) => b.advance('-1d')],
    ['a duration with its unit', (b) => b.advance(15)],
    ['only moves forward', (b) => b.advance(new Date('2027-02-01'))],
    ['ISO 8601', (b) => b.advance(new Date('soon'))],
    ['10 years at most', (b) => b.advance('999999999y')],
    ['must start with http', (b) => b.sendMessagesTo('127.0.0.1:4000')],
  ])('is told: %s', async (words, call) => {
    await billing.subscribe('acme', 'pro', { addOns: { extra: 1 } });
    const { length } = billing.messages;
    await expect(call(billing)).rejects.toThrow(words);
    expect([billing.messages.length, billing.now.toISOString()]).toEqual([length, START]);
  });
});

it('has updated the application’s own caching client when a call returns', async () => {
  const { url, apiKey } = billing;
  const options = { url, apiKey, whenUnreachable: 'throw', timeoutMs: 30_000 } as const;
  const client = new LedgerhookClient({ ...options, cache: true });
  async function expectAfter(call: () => Promise<unknown>, reason: string) {
    const { hits } = client.cacheStatus()!;
    await until('the answer is cached', async () => {
      await client.check('acme', 'sso');
      return client.cacheStatus()!.hits > hits;
    });
    await call();
    expect((await client.check('acme', 'sso')).reason).toBe(reason);
  }
  try {
    await expectAfter(() => billing.subscribe('acme', 'pro', { trial: '14d' }), 'trial');
    await expectAfter(() => billing.advance('15d'), 'subscribed');
    await expectAfter(() => billing.reset(), 'not_entitled');
    await client.startTrial('acme', 'pro');
    await expectAfter(() => billing.advance('15d'), 'expired');
  } finally {
    client.close();
  }
});
