import { describe, expect, test } from '@jest/globals';
import type { ApiVersion, SandboxAccount, SandboxEvent } from '@ledgerhook/sandbox';
import { iso } from '../support/api.js';
import { perTest, shared } from '../support/ledgerhook.js';
import { newShop, SHOP_POLICY } from '../support/shop.js';
import {
  advanceTo,
  APRIL,
  DAY,
  edited,
  items,
  MAY,
  NEXT_YEAR,
  ofType,
  START,
  without,
} from '../support/stripe.js';
import { until } from '../support/wait.js';

const service = shared({ now: START, policy: SHOP_POLICY });
const { start, serve, beside } = perTest();

const day = (n: number) => START + n * DAY;
const yes = (reason: string, more = {}) => ({ allowed: true, reason, underReview: false, ...more });
const no = (reason: string, more = {}) => ({ allowed: false, reason, ...more });

type Ids = ReturnType<SandboxAccount['checkout']> & { charge: string; subscription: string };
type Story = Ids & { at: (moment: number) => SandboxAccount };

interface Case {
  name: string;
  buys: ReturnType<typeof items>;
  tell?: (story: Story) => unknown;
  arrives?: (events: SandboxEvent[]) => SandboxEvent[];
  answers: [moment: number, feature: string, expected: object][];
}

const loses = (at: Story['at'], charge: string, opened: number) => {
  const dispute = at(opened).dispute(charge);
  at(opened + DAY).closeDispute(dispute, 'lost');
  return dispute;
};

const CASES: Case[] = [
  {
    name: 'a one-time price lasts for good, and needs no base plan',
    buys: items('export'),
    answers: [
      [START - 1, 'export', no('not_entitled')],
      [
        day(9000),
        'export',
        yes('purchase', { endsAt: null, validUntil: null, source: { type: 'purchase' } }),
      ],
    ],
  },
  {
    name: 'or for its duration',
    buys: items('pass'),
    answers: [
      [START, 'sso', yes('purchase', { endsAt: iso(day(30)) })],
      [day(30), 'sso', no('expired')],
    ],
  },
  {
    name: 'a full refund takes the purchase away, from then on',
    buys: items('export'),
    tell: ({ at, charge }) => at(day(2)).refund(charge),
    answers: [
      [day(1), 'export', yes('purchase', { endsAt: iso(day(2)) })],
      [day(2), 'export', no('refunded')],
    ],
  },
  {
    name: 'two partial refunds are a running total, and take nothing',
    buys: items('export'),
    tell: ({ at, charge }) => [at(day(1)).refund(charge, 4000), at(day(2)).refund(charge, 3000)],
    answers: [[day(3), 'export', yes('purchase')]],
  },
  {
    name: 'parts that add up to all of it do',
    buys: items('export'),
    tell: ({ at, charge }) => [at(day(1)).refund(charge, 4000), at(day(2)).refund(charge, 6000)],
    answers: [
      [day(1), 'export', yes('purchase')],
      [day(2), 'export', no('refunded')],
    ],
  },
  {
    name: 'a refund that fails gives the purchase back',
    buys: items('export'),
    tell: ({ at, charge }) => {
      const refund = at(day(1)).refund(charge);
      at(day(5)).failRefund(refund);
    },
    answers: [
      [day(4), 'export', no('refunded')],
      [day(5), 'export', yes('purchase', { endsAt: null })],
    ],
  },
  {
    name: 'and a second refund takes it away again',
    buys: items('export'),
    tell: ({ at, charge }) => {
      const refund = at(day(1)).refund(charge);
      at(day(5)).failRefund(refund);
      at(day(6)).refund(charge);
    },
    answers: [[day(6), 'export', no('refunded')]],
  },
  {
    name: 'a refund takes nothing but what its payment bought',
    buys: items('export'),
    tell: ({ at, customer, charge }) => {
      at(day(1)).checkout({ customer, items: [...items('themes'), ...items('pro')] });
      at(day(2)).refund(charge);
    },
    answers: [
      [day(2), 'export', no('refunded')],
      [day(2), 'themes', yes('purchase')],
      [day(2), 'sso', yes('subscribed')],
    ],
  },
  {
    name: 'a credit note for a whole line takes that line',
    buys: [...items('export'), ...items('themes')],
    tell: ({ at, invoice }) => at(day(1)).creditNote(invoice!),
    arrives: (events) =>
      events.map((event) => {
        if (event.type !== 'credit_note.created') return event;
        const lines = event.data.object.lines as { data: object[] };
        return edited(event, { amount: 10_000, lines: { data: lines.data.slice(0, 1) } });
      }),
    answers: [
      [day(1), 'export', no('refunded')],
      [day(1), 'themes', yes('purchase')],
    ],
  },
  {
    name: 'a dispute leaves it under review, ends it when lost, and a later win gives it back',
    buys: items('export'),
    tell: ({ at, charge }) => {
      const dispute = loses(at, charge, day(1));
      at(day(3)).closeDispute(dispute, 'won');
    },
    answers: [
      [START, 'export', yes('purchase', { validUntil: iso(day(1)), endsAt: iso(day(2)) })],
      [day(1), 'export', yes('purchase', { underReview: true })],
      [day(2), 'export', no('disputed')],
      [day(3), 'export', yes('purchase')],
    ],
  },
  {
    name: 'a lost dispute is lost, though its event says that funds were reinstated',
    buys: items('export'),
    tell: ({ at, charge }) => loses(at, charge, day(1)),
    arrives: (events) => [
      ...events,
      edited(
        ofType(events, 'charge.dispute.closed')[0]!,
        {},
        { type: 'charge.dispute.funds_reinstated', created: day(4) },
      ),
    ],
    answers: [[day(5), 'export', no('disputed')]],
  },
  {
    name: 'a refunded subscription stays, while the purchase on its invoice goes',
    buys: [...items('pro'), ...items('export')],
    tell: ({ at, charge }) => at(day(1)).refund(charge),
    answers: [
      [day(1), 'sso', yes('subscribed')],
      [day(1), 'export', no('refunded')],
    ],
  },
  {
    name: 'with `subscriptionRefund: revoke`, a refund ends the period that it paid for',
    buys: items('strict'),
    tell: ({ at, charge }) => [at(day(1)).refund(charge), at(MAY + DAY)],
    answers: [
      [day(1), 'audit', no('refunded')],
      [APRIL, 'audit', yes('subscribed')],
    ],
  },
  {
    name: 'with `openDispute: suspend`, an open dispute ends it until it is won',
    buys: items('strict'),
    tell: ({ at, charge }) => {
      const dispute = at(day(1)).dispute(charge);
      at(day(3)).closeDispute(dispute, 'won');
    },
    answers: [
      [day(1), 'audit', no('disputed', { underReview: true })],
      [day(3), 'audit', yes('subscribed')],
    ],
  },
  {
    name: 'a lost dispute ends its period, leeway and all, even after a change of plan',
    buys: items('pro'),
    tell: ({ at, charge, subscription }) => [
      loses(at, charge, day(1)),
      at(day(5)).changeItems(subscription, items('basic')),
    ],
    answers: [
      [day(2), 'reports', no('disputed')],
      [day(6), 'reports', no('disputed')],
      [APRIL, 'reports', no('disputed')],
    ],
  },
  {
    name: 'a dispute over an earlier period flags the subscription, and takes nothing from this one',
    buys: items('pro'),
    tell: ({ at, charge }) => loses(at, charge, MAY + DAY),
    answers: [
      [MAY + DAY, 'sso', yes('subscribed', { underReview: true })],
      [MAY + 2 * DAY, 'sso', yes('subscribed')],
    ],
  },
  {
    name: 'a lost dispute over more seats takes those seats',
    buys: items('pro_yearly', 5),
    tell: ({ at, subscription }) => {
      const { charge } = at(day(1)).changeItems(subscription, items('pro_yearly', 8), {
        proration: 'always_invoice',
      });
      at(day(2)).changeItems(subscription, items('pro_yearly', 10), {
        proration: 'always_invoice',
      });
      loses(at, charge!, day(3));
    },
    answers: [[day(4), 'seats', yes('subscribed', { limit: 7, endsAt: iso(NEXT_YEAR + DAY) })]],
  },
  {
    name: 'and one over an upgrade leaves the plan before it',
    buys: items('basic_yearly'),
    tell: ({ at, subscription }) => {
      const { charge } = at(day(1)).changeItems(subscription, items('pro_yearly'), {
        proration: 'always_invoice',
      });
      loses(at, charge!, day(3));
    },
    answers: [
      [day(4), 'sso', no('disputed')],
      [day(4), 'projects', yes('subscribed', { limit: 10 })],
    ],
  },
];

const VERSIONS: ApiVersion[] = ['2020-08-27', '2022-11-15', '2026-12-16.endive'];
const ORDERS = {
  'in order': (events: SandboxEvent[]) => service().deliver(...events),
  'in reverse': (events: SandboxEvent[]) => service().deliver(...events.toReversed()),
  'at once': (events: SandboxEvent[]) => service().deliverTogether(events, 64),
};

describe.each(
  VERSIONS.flatMap((version) => Object.keys(ORDERS).map((order) => [version, order] as const)),
)('in %s, %s', (apiVersion, order) => {
  test.concurrent.each(CASES)('$name', async ({ buys, tell, arrives = (all) => all, answers }) => {
    const account = newShop({ apiVersion });
    const ids = account.checkout({ items: buys, invoiceCreation: true }) as Ids;
    tell?.({ ...ids, at: (moment) => (advanceTo(account, moment), account) });
    await ORDERS[order as keyof typeof ORDERS](arrives(account.takeEvents()));

    const given = answers.map(([moment, feature]) =>
      service().check(ids.customer, feature, moment),
    );
    expect(await Promise.all(given)).toMatchObject(answers.map(([, , expected]) => expected));
  });
});

test('a purchase that both an invoice and a checkout show counts once', async () => {
  const account = newShop();
  const { customer, invoice } = account.checkout({ items: items('export'), invoiceCreation: true });
  await service().deliver(...account.takeEvents().reverse());
  expect(await service().entitlements(customer)).toMatchObject({
    processing: false,
    windows: [{ source: { id: invoice } }],
  });
});

test("a period's line that does not say where it is from is no purchase for good", async () => {
  const account = newShop();
  const { customer } = account.checkout({ items: items('pro') });
  const [paid] = ofType(account.takeEvents(), 'invoice.paid');
  const line = {
    id: 'il_bare',
    amount: 3000,
    price: { id: 'price_pro' },
    period: { start: START, end: APRIL },
  };
  await service().deliver(edited(paid!, { lines: { data: [line] } }));
  expect(await service().check(customer, 'sso', day(1))).toMatchObject(
    yes('subscribed', { endsAt: iso(APRIL + DAY) }),
  );
});

test('a refund is announced to the workspace whose purchase it undoes', async () => {
  const account = newShop();
  const customer = account.createCustomer({ metadata: { tenant_id: 'head-office' } });
  const { charge } = account.checkout({
    customer,
    items: items('export'),
    invoiceCreation: true,
    metadata: { tenant_id: 'branch' },
  });
  const refund = account.refund(charge!);
  await service().deliver(...account.takeEvents());
  expect(await service().messages('refund.changed', refund)).toMatchObject([
    { customer: 'branch', stripeCustomer: customer },
  ]);
});

test('a failed refund is announced as failed, under a higher version', async () => {
  const account = newShop();
  const refund = account.refund(
    account.checkout({ items: items('export'), invoiceCreation: true }).charge!,
  );
  account.advance(DAY);
  account.failRefund(refund);
  await service().deliver(...account.takeEvents());
  const [first, second] = await service().messages('refund.changed', refund);
  expect([first, second]).toMatchObject([
    { status: 'succeeded' },
    { status: 'failed', amount: 10_000, currency: 'usd' },
  ]);
  expect(second.version).toBeGreaterThan(first.version);
});

test('refunds and their purchases, arriving at once at two processes, always find each other', async () => {
  const other = await beside(service());
  const account = newShop();
  const sales = Array.from({ length: 40 }, () => {
    const { customer, charge } = account.checkout({
      items: items('export'),
      invoiceCreation: true,
    });
    const bought = account.takeEvents();
    account.refund(charge!);
    return { customer, bought, refunded: ofType(account.takeEvents(), 'refund.created') };
  });
  await Promise.all(
    sales.flatMap(({ bought, refunded }) => [
      ...bought.map((event) => service().accept(event)),
      other.accept(refunded[0]!),
    ]),
  );
  await service().settled();
  for (const { customer } of sales)
    expect((await service().check(customer, 'export')).reason).toBe('refunded');
});

describe('what only Stripe can tell', () => {
  async function withStripe(account: SandboxAccount, policy = SHOP_POLICY) {
    const stripe = await serve(account);
    return { stripe, ledgerhook: await start({ now: START, policy, stripe: stripe.url }) };
  }

  test('a checkout with no invoice is read for its line items, and can be refunded', async () => {
    const account = newShop();
    const { ledgerhook } = await withStripe(account);
    const { checkout, charge } = account.checkout({
      items: items('export'),
      clientReferenceId: 'guest',
    });
    await ledgerhook.deliver(
      ...account
        .takeEvents()
        .map((event) => edited(event, { customer: null }))
        .slice(1),
    );
    expect(await ledgerhook.check('guest', 'export')).toMatchObject(
      yes('purchase', { source: { id: checkout } }),
    );

    account.refund(charge!);
    await ledgerhook.deliver(...account.takeEvents());
    expect(await ledgerhook.check('guest', 'export')).toMatchObject(no('refunded'));
  });

  test('with no key, the event and an alert say so, and a key mends it', async () => {
    const account = newShop();
    const ledgerhook = await start({ now: START, policy: SHOP_POLICY });
    const { customer, checkout } = account.checkout({ items: items('export') });
    const events = account.takeEvents();
    await ledgerhook.deliver(...events);
    expect((await ledgerhook.event(events.at(-1)!.id)).reason).toContain('STRIPE_SECRET_KEY');
    expect(await ledgerhook.list('alerts')).toMatchObject([
      { kind: 'needs_stripe_key', subject: checkout },
    ]);
    expect(await ledgerhook.check(customer, 'export')).toMatchObject(no('processing'));

    await ledgerhook.restart({ stripe: (await serve(account)).url });
    await until(
      'access is there',
      async () => (await ledgerhook.check(customer, 'export')).allowed,
    );
    expect(await ledgerhook.list('alerts')).toEqual([]);
  });

  test.each([
    ['succeeded', { payment_status: 'paid' }, yes('purchase', { processing: false }), 'ready'],
    ['failed', {}, no('payment_failed', { processing: false }), 'failed'],
  ])('a delayed payment is processing until it has %s', async (result, change, answer, state) => {
    const account = newShop();
    const { ledgerhook } = await withStripe(account);
    const customer = account.createCustomer();
    account.setPaymentOutcome(customer, 'debit_fails');
    const { checkout } = account.checkout({ customer, items: items('export') });
    const [completed] = ofType(account.takeEvents(), 'checkout.session.completed');
    await ledgerhook.deliver(completed!);
    expect(await ledgerhook.check(customer, 'export', day(2))).toMatchObject(
      no('processing', { processing: true }),
    );
    expect(await ledgerhook.call(`/v1/checkouts/${checkout}`)).toEqual({ state: 'processing' });

    ledgerhook.clock.set(day(3));
    await ledgerhook.deliver(
      edited(completed!, change, {
        type: `checkout.session.async_payment_${result}`,
        created: day(3),
      }),
    );
    expect(await ledgerhook.check(customer, 'export')).toMatchObject(answer);
    expect(await ledgerhook.check(customer, 'export', day(2))).toMatchObject(no('processing'));
    expect(await ledgerhook.call(`/v1/checkouts/${checkout}`)).toEqual({ state });
  });

  test('a refund that cannot be traced to its invoice is kept, and Stripe is asked what was paid for', async () => {
    const account = newShop({ apiVersion: '2025-03-31.basil' });
    const { ledgerhook, stripe } = await withStripe(account);
    const { customer, charge } = account.createSubscription({
      items: [...items('pro'), ...items('export')],
    });
    account.refund(charge!);
    await ledgerhook.deliver(...without(account.takeEvents(), 'charge.', 'payment_intent.'));
    expect((await ledgerhook.check(customer, 'export')).allowed).toBe(true);
    expect(stripe.requests).toEqual([]);

    ledgerhook.clock.advance(30);
    await until(
      'the refund has found it',
      async () => (await ledgerhook.check(customer, 'export')).reason === 'refunded',
    );
  });

  test('a purchase whose plan goes by lookup key finds it, though its invoice shows none', async () => {
    const account = newShop();
    const price = account.createPrice({ lookupKey: 'lifetime', amount: 100, interval: null });
    const { ledgerhook } = await withStripe(
      account,
      'plans: { life: { stripe: [lifetime], features: { all: true }, credits: { calls: 5 } } }',
    );
    const { customer } = account.checkout({ items: [{ price }], invoiceCreation: true });
    await ledgerhook.deliverTogether(account.takeEvents());
    await until('access is there', async () => (await ledgerhook.check(customer, 'all')).allowed);
    expect((await ledgerhook.call(`/v1/customers/${customer}/credits/calls`)).balance).toBe(5);
    expect(await ledgerhook.list('alerts')).toEqual([]);
  });

  test('a policy that moves to a lookup key takes no purchase away, and reads which plan it is', async () => {
    const account = newShop();
    const price = account.createPrice({ lookupKey: 'lifetime', amount: 100, interval: null });
    const plans = (old: string, fresh: string) =>
      `plans: { old: { stripe: [${old}], features: { n: 1 } }, new: { stripe: [${fresh}], features: { n: 2 } } }`;
    const { ledgerhook } = await withStripe(account, plans(price, ''));
    const { customer } = account.checkout({ items: [{ price }], invoiceCreation: true });
    await ledgerhook.deliverTogether(account.takeEvents());

    await ledgerhook.restart({ policy: plans('', 'lifetime'), role: 'api' });
    expect((await ledgerhook.check(customer, 'n')).limit).toBe(1);
    await ledgerhook.restart({ role: 'all' });
    await until(
      'its key is known',
      async () => (await ledgerhook.check(customer, 'n')).limit === 2,
    );
  });

  test('a customer from before the install is read for the id in its metadata', async () => {
    const account = newShop();
    const { ledgerhook } = await withStripe(account);
    const customer = account.createCustomer({ metadata: { tenant_id: 'veteran' } });
    account.takeEvents();
    account.checkout({ customer, items: items('pro') });
    await ledgerhook.deliverTogether(account.takeEvents());
    ledgerhook.clock.advance(30);
    await until(
      'its own id has access',
      async () => (await ledgerhook.check('veteran', 'sso')).allowed,
    );
    expect(
      (await ledgerhook.messages('entitlements.changed', 'veteran'))[0].features.sso.allowed,
    ).toBe(true);
  });

  test('with no key, a refund that finds no purchase is a difference until its link arrives', async () => {
    const account = newShop();
    const ledgerhook = await start({ now: START, policy: SHOP_POLICY });
    const { customer, charge, paymentIntent } = account.createSubscription({
      items: [...items('pro'), ...items('export')],
    });
    account.refund(charge!);
    const events = account.takeEvents();
    await ledgerhook.deliver(...without(events, 'invoice_payment'));
    expect(await ledgerhook.list('differences?state=open')).toMatchObject([
      { kind: 'unlinked_payment', objectId: paymentIntent },
    ]);

    await ledgerhook.deliver(...ofType(events, 'invoice_payment.paid'));
    expect(await ledgerhook.list('differences?state=open')).toEqual([]);
    expect((await ledgerhook.check(customer, 'export')).reason).toBe('refunded');
  });

  test('a subscription whose last event comes after its leeway is read too', async () => {
    const account = newShop();
    const { ledgerhook } = await withStripe(account);
    const { customer } = account.checkout({ items: items('pro') });
    const events = account.takeEvents();
    advanceTo(account, APRIL + 2 * DAY);
    ledgerhook.clock.set(account.now);
    await ledgerhook.deliverTogether(events);
    ledgerhook.clock.advance(31);
    await until('it has renewed', async () => (await ledgerhook.check(customer, 'sso')).allowed);
    expect((await ledgerhook.check(customer, 'sso')).endsAt).toBe(iso(MAY + DAY));
  });

  test('a renewal that sent no news is read before the leeway runs out', async () => {
    const account = newShop();
    const { ledgerhook, stripe } = await withStripe(account);
    const { customer } = account.checkout({ items: items('pro') });
    await ledgerhook.deliverTogether(account.takeEvents());
    advanceTo(account, APRIL + 2 * 3600);
    ledgerhook.clock.set(account.now);
    await until(
      'it has renewed',
      async () => (await ledgerhook.check(customer, 'sso')).endsAt === iso(MAY + DAY),
    );
    expect(stripe.requests).toHaveLength(1);
  });

  test('a success page can have its checkout read at once, within limits, and it is audited', async () => {
    const account = newShop();
    const { ledgerhook, stripe } = await withStripe(account);
    const { customer, checkout } = account.checkout({ items: items('pro') });
    const sync = (id: string) => ledgerhook.request(`/v1/checkouts/${id}/sync`, { method: 'POST' });
    expect(await ledgerhook.call(`/v1/checkouts/${checkout}`)).toEqual({ state: 'unknown' });

    expect((await sync(checkout)).body).toEqual({ state: 'ready' });
    expect((await ledgerhook.check(customer, 'sso')).allowed).toBe(true);
    expect((await sync(checkout)).body).toEqual({ state: 'ready' });
    expect(stripe.requests).toHaveLength(4);
    await ledgerhook.deliver(...account.takeEvents());
    expect(await ledgerhook.messages('entitlements.changed', customer)).toHaveLength(1);

    const replies = await Promise.all(Array.from({ length: 7 }, () => sync('cs_test_none')));
    expect(replies.map(({ status }) => status).sort((a, b) => a - b)).toEqual([
      200, 200, 200, 200, 200, 429, 429,
    ]);
    expect(
      await ledgerhook.sql(`SELECT FROM ledgerhook.audit_log WHERE action = 'sync_checkout'`),
    ).toHaveLength(6);
    stripe.intercept(() => ({ status: 500 }));
    expect((await sync('cs_test_other')).status).toBe(503);
    expect(
      (await service().request('/v1/checkouts/cs_test_none/sync', { method: 'POST' })).body.detail,
    ).toContain('STRIPE_SECRET_KEY');
  });
});
