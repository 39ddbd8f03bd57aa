import { describe, expect, test } from '@jest/globals';
import type { AccountOptions, ItemInput } from '@ledgerhook/sandbox';
import { iso } from '../support/api.js';
import { perTest, shared } from '../support/ledgerhook.js';
import { reconcile, shopsOn } from '../support/reconcile.js';
import { newShop, SHOP_POLICY } from '../support/shop.js';
import { advanceTo, APRIL, DAY, edited, items, ofType, START } from '../support/stripe.js';

// Histories in which several rules meet. The simulation found most of them.

const service = shared({
  now: START,
  policy: `${SHOP_POLICY}  brief: { stripe: [price_brief], access: { grace: 1d } }\n`,
});
const tools = perTest();
const { start } = tools;
const shop = shopsOn(tools);

const day = (n: number) => START + n * DAY;

function begin(sold: ItemInput[], { debit = false, sent = false, ...options }: Setting = {}) {
  const account = newShop({ afterRetries: 'past_due', ...options });
  account.createPrice({ id: 'price_brief', amount: 9000 });
  const customer = account.createCustomer();
  if (debit) account.setPaymentOutcome(customer, 'debit_fails');
  const collectionMethod = sent ? 'send_invoice' : 'charge_automatically';
  const ids = account.createSubscription({ customer, items: sold, collectionMethod });
  const at = (n: number) => (advanceTo(account, day(n)), account);
  return {
    ...ids,
    account,
    at,
    payments: (outcome: 'succeeds' | 'declines' | 'debit_fails') =>
      account.setPaymentOutcome(customer, outcome),
    change: (n: number, to: ItemInput[]) => at(n).changeItems(ids.subscription, to),
    bill: (n: number, to: ItemInput[]) =>
      at(n).changeItems(ids.subscription, to, { proration: 'always_invoice' }),
    lose: (n: number, charge: string | null) =>
      at(n).closeDispute(account.dispute(charge!), 'lost'),
  };
}

type Setting = Partial<AccountOptions> & { debit?: boolean; sent?: boolean };

interface Case {
  name: string;
  buys: ItemInput[];
  setting?: Setting;
  tell: (story: ReturnType<typeof begin>) => unknown;
  /** On which day a feature has which limit; 0 where it is refused. */
  limits: [day: number, feature: string, limit: number | null][];
}

const CASES: Case[] = [
  {
    name: 'seats that were never billed do not count as paid when the bill for them fails',
    buys: items('pro', 2),
    tell: ({ change, payments, bill }) => {
      change(1, items('pro', 6));
      payments('declines');
      bill(2, items('pro', 4));
    },
    limits: [[10, 'seats', 2]],
  },
  {
    name: 'seats that were paid for in the second of an unpaid change stay',
    buys: items('pro', 2),
    tell: ({ payments, bill }) => {
      bill(1, items('pro', 5));
      payments('declines');
      bill(1, items('pro', 8));
    },
    limits: [[10, 'seats', 5]],
  },
  {
    name: 'a year that is paid late stays, though a later cycle is owed',
    buys: items('pro_yearly', 2),
    setting: { sent: true },
    tell: ({ at, account, subscription, invoice }) => {
      at(10).pause(subscription);
      account.resume(subscription);
      at(100).payInvoice(invoice);
    },
    limits: [
      [99, 'seats', 0],
      [100, 'seats', 2],
      [366, 'seats', 0],
    ],
  },
  {
    name: 'paying for an increase does not earn a second grace for the year that is owed',
    buys: items('pro_yearly', 2),
    setting: { sent: true },
    tell: ({ at, bill }) => {
      const { invoice } = bill(1, items('pro_yearly', 3));
      at(2).payInvoice(invoice!);
      at(400);
    },
    limits: [[400, 'seats', 0]],
  },
  {
    name: 'an add-on is not counted twice where the graces of two items differ',
    buys: [...items('basic'), ...items('extra', 2)],
    tell: ({ payments, bill }) => {
      payments('declines');
      bill(1, [...items('brief'), ...items('extra', 3)]);
    },
    limits: [
      [3, 'projects', 40],
      [9, 'projects', 30],
    ],
  },
  {
    name: 'falling past_due does not lengthen access while collection is paused',
    buys: items('pro'),
    setting: { sent: true },
    tell: ({ at, subscription }) => {
      at(5).pauseCollection(subscription);
      at(35);
    },
    limits: [
      [30.5, 'sso', null],
      [31, 'sso', 0],
    ],
  },
  {
    name: 'a month whose debit failed does not come back when the debit for a year fails too',
    buys: items('pro'),
    setting: { debit: true },
    tell: ({ at, bill }) => {
      bill(6, items('pro_yearly'));
      at(12);
    },
    limits: [[20, 'sso', 0]],
  },
  {
    name: "a year's failed debit does not take the months that were paid for",
    buys: [...items('pro_yearly'), ...items('extra')],
    setting: { debit: true },
    tell: ({ at, payments }) => {
      at(10);
      payments('succeeds');
      at(40);
    },
    limits: [
      [40, 'sso', 0],
      [40, 'projects', 13],
    ],
  },
  {
    name: "paying for an add-on's twelfth month does not pay for the year that ends with it",
    buys: [...items('pro_yearly'), ...items('extra')],
    setting: { debit: true },
    tell: ({ at, payments }) => {
      at(10);
      payments('succeeds');
      at(350);
    },
    limits: [[350, 'sso', 0]],
  },
  {
    name: 'seats whose debit failed lapse after a grace, and return with a year that pays for them',
    buys: items('pro_yearly', 2),
    tell: ({ at, bill, payments }) => {
      payments('debit_fails');
      bill(1, items('pro_yearly', 50));
      at(6);
      payments('succeeds');
      at(367);
    },
    limits: [
      [11.9, 'seats', 50],
      [12, 'seats', 2],
      [364, 'seats', 2],
      [367, 'seats', 50],
    ],
  },
  {
    name: 'an upgrade whose debit failed falls back to the plan that was paid for',
    buys: items('basic', 2),
    tell: ({ at, bill, payments }) => {
      payments('debit_fails');
      bill(1, [...items('pro', 2), ...items('extra')]);
      at(6);
    },
    limits: [
      [11, 'sso', null],
      [12, 'sso', 0],
      [12, 'seats', 2],
      [12, 'projects', 10],
    ],
  },
  {
    name: 'seats that were paid for on top of a failed debit stay',
    buys: items('pro', 2),
    tell: ({ at, bill, payments }) => {
      payments('debit_fails');
      bill(1, items('pro', 5));
      payments('succeeds');
      bill(2, items('pro', 9));
      at(6);
    },
    limits: [
      [11, 'seats', 9],
      [12, 'seats', 6],
    ],
  },
  ...(['debit failed', 'payment was lost'] as const).flatMap((trouble) =>
    (
      [
        ['seats', items('basic', 2), items('basic', 50), items('basic', 10), 'seats', 10],
        ['a plan', items('basic'), items('pro'), items('pro'), 'projects', 50],
        [
          'an add-on',
          items('pro'),
          [...items('pro'), ...items('extra')],
          [...items('pro'), ...items('extra')],
          'projects',
          60,
        ],
      ] as const
    ).map(([what, buys, first, second, feature, limit]): Case => ({
      name: `${what} whose ${trouble} can be taken off and bought anew`,
      buys: [...buys],
      tell: ({ at, bill, change, lose, payments }) => {
        if (trouble === 'debit failed') payments('debit_fails');
        const { charge } = bill(1, [...first]);
        if (trouble === 'payment was lost') lose(2, charge);
        at(6);
        payments('succeeds');
        change(7, [...buys]);
        bill(8, [...second]);
      },
      limits: [[20, feature, limit]],
    })),
  ),
  {
    name: 'an increase that fails after one that failed and was undone takes only itself',
    buys: items('pro', 2),
    tell: ({ at, bill, payments }) => {
      payments('debit_fails');
      bill(1, items('pro', 5));
      bill(6, items('pro', 2));
      bill(7, items('pro', 50));
      at(12);
    },
    limits: [[25, 'seats', 2]],
  },
  {
    name: 'seats that are taken off after a failed debit are the unpaid ones',
    buys: items('pro', 2),
    tell: ({ bill, change, payments }) => {
      payments('debit_fails');
      bill(1, items('pro', 50));
      payments('succeeds');
      change(6, items('pro', 10));
      bill(7, items('pro', 20));
    },
    limits: [[20, 'seats', 12]],
  },
  {
    name: 'an increase that is undone and bought anew in one second counts',
    buys: items('pro', 2),
    tell: ({ bill, change, payments }) => {
      payments('debit_fails');
      bill(1, items('pro', 5));
      payments('succeeds');
      change(6, items('pro', 2));
      bill(6, items('pro', 6));
    },
    limits: [[20, 'seats', 6]],
  },
  {
    name: 'seats whose debit failed do not count as paid when a card for them is declined',
    buys: items('pro', 2),
    tell: ({ bill, change, payments }) => {
      payments('debit_fails');
      bill(1, items('pro', 5));
      change(6, items('pro', 2));
      payments('declines');
      bill(7, items('pro', 6));
    },
    limits: [[20, 'seats', 2]],
  },
  {
    name: 'units that were paid for on top of an add-on whose debit failed stay',
    buys: items('pro'),
    tell: ({ at, bill, payments }) => {
      payments('debit_fails');
      bill(1, [...items('pro'), ...items('extra')]);
      payments('succeeds');
      bill(2, [...items('pro'), ...items('extra', 5)]);
      at(6);
    },
    limits: [[20, 'projects', 90]],
  },
  {
    name: 'an upgrade whose debit failed does not fall back to seats whose debit failed too',
    buys: items('basic', 2),
    tell: ({ at, bill, payments }) => {
      payments('debit_fails');
      bill(1, items('basic', 5));
      bill(2, items('pro', 5));
      at(7);
    },
    limits: [[20, 'seats', 2]],
  },
  {
    name: 'a failed debit for a price with no plan leaves no gap before the paid plan returns',
    buys: items('basic', 2),
    tell: ({ at, bill, payments }) => {
      payments('debit_fails');
      bill(1, items('unnamed', 9));
      at(6);
    },
    limits: [
      [7, 'seats', 2],
      [10, 'seats', 2],
      [20, 'seats', 2],
    ],
  },
  {
    name: "a refunded period goes by its own plan's rule again when a change of plan lapses",
    buys: items('basic', 2),
    tell: ({ account, at, bill, charge, payments }) => {
      account.refund(charge!);
      payments('debit_fails');
      bill(1, items('strict', 9));
      at(6);
    },
    limits: [[20, 'seats', 2]],
  },
  {
    name: 'the seats that were paid for stay when one increase is lost and the next is unpaid',
    buys: items('pro', 2),
    tell: ({ bill, lose, payments }) => {
      lose(2, bill(1, items('pro', 5)).charge);
      payments('declines');
      bill(3, items('pro', 8));
    },
    limits: [[12, 'seats', 2]],
  },
  {
    name: 'a declined renewal that is forgiven in the same second is no failed debit',
    buys: items('pro'),
    tell: ({ account, subscription, payments }) => {
      payments('declines');
      advanceTo(account, APRIL + 3600);
      account.voidInvoice(account.retrieve(subscription).latest_invoice as string);
    },
    limits: [[50, 'sso', null]],
  },
  {
    name: 'two increases that are both lost both end',
    buys: items('pro', 2),
    tell: ({ bill, lose }) => {
      const charges = [bill(1, items('pro', 5)).charge, bill(2, items('pro', 8)).charge];
      for (const charge of charges) lose(3, charge);
    },
    limits: [[4, 'seats', 2]],
  },
  {
    name: 'a lost payment for several changes takes them all',
    buys: items('pro', 2),
    tell: ({ change, bill, lose }) => {
      for (const n of [1, 2, 3]) change(n, items('pro', 2 + n));
      lose(5, bill(4, items('pro', 8)).charge);
    },
    limits: [[6, 'seats', 2]],
  },
  {
    name: 'a lost upgrade that also added an add-on falls back to the old plan once',
    buys: items('basic', 2),
    tell: ({ bill, lose }) => lose(2, bill(1, [...items('pro', 2), ...items('extra')]).charge),
    limits: [[3, 'seats', 2]],
  },
  {
    name: 'a price with no plan does not inherit an add-on that is dropped beside it',
    buys: [...items('unnamed'), ...items('extra')],
    tell: ({ change }) => change(1, items('unnamed')),
    limits: [[2, 'projects', 3]],
  },
  {
    name: 'a pause does not cut short the grace of a move to a price with no plan',
    buys: items('pro'),
    tell: ({ change, at, subscription }) => {
      change(1, items('unnamed'));
      at(2).pause(subscription);
      at(3).resume(subscription);
    },
    limits: [
      [7, 'sso', null],
      [8, 'sso', 0],
    ],
  },
];

describe.each([
  ['in order', false],
  ['in reverse', true],
])('delivered %s', (_, reversed) => {
  test.each(CASES)('$name', async ({ buys, setting, tell, limits }) => {
    const story = begin(buys, setting);
    tell(story);
    const events = story.account.takeEvents();
    await service().deliverTogether(reversed ? events.toReversed() : events, 1);
    const answers = [];
    for (const [n, feature] of limits) {
      const { allowed, limit } = await service().check(story.customer, feature, day(n));
      answers.push([n, feature, allowed ? limit : 0]);
    }
    expect(answers).toEqual(limits);
  });
});

describe('a change whose payment failed', () => {
  function failedIncrease() {
    const story = begin(items('pro', 2));
    const before = story.account.takeEvents();
    story.payments('debit_fails');
    story.bill(1, items('pro', 5));
    story.at(6);
    return { ...story, before, events: story.account.takeEvents() };
  }

  test('is in grace, with an alert', async () => {
    const { customer, before, events } = failedIncrease();
    await service().deliver(...before, ...events);
    expect(await service().check(customer, 'seats', day(4))).toMatchObject({
      reason: 'subscribed',
    });
    expect(await service().check(customer, 'seats', day(6))).toMatchObject({
      reason: 'grace',
      validUntil: iso(day(12)),
    });
    expect((await service().call('/v1/admin/alerts?limit=200')).data).toContainEqual(
      expect.objectContaining({ kind: 'debit_failed', customer }),
    );
  });

  test("counts where the subscription's own event comes last", async () => {
    const { account, customer, payments, bill, change, at } = begin(items('pro', 1));
    change(1, items('pro', 2));
    change(2, items('pro', 4));
    bill(3, items('pro', 3));
    await service().deliver(...account.takeEvents());
    payments('debit_fails');
    bill(4, items('pro', 5));
    at(9);
    const events = account.takeEvents();
    const own = ofType(events, 'customer.subscription.updated');
    await service().deliver(...events.filter((event) => !own.includes(event)), ...own);
    expect((await service().check(customer, 'seats', day(20))).limit).toBe(3);
  });

  test.each(['waited for its payment', 'is shown by no event'])(
    'takes nothing from a later one, where it %s',
    async (fate) => {
      const { account, customer, before, events, change } = failedIncrease();
      const { items: unchanged } = ofType(before, 'customer.subscription.created')[0]!.data.object;
      const [update] = ofType(events, 'customer.subscription.updated');
      const others = events.filter((event) => event !== update);
      const waited = fate === 'waited for its payment';
      if (waited) others.push(edited(update!, { items: unchanged }));
      change(7, items('pro', waited ? 4 : 6));
      change(8, items('pro', waited ? 5 : 7));
      await service().deliver(...before, ...others, ...account.takeEvents());
      expect((await service().check(customer, 'seats', day(20))).limit).toBe(waited ? 5 : 7);
    },
  );

  test('is listed while in grace, and then explained', async () => {
    const { customer, before, events } = failedIncrease();
    const ledgerhook = await start({ now: day(6), policy: SHOP_POLICY });
    await ledgerhook.deliverTogether([...before, ...events]);
    expect((await ledgerhook.call('/v1/admin/lapses')).data).toMatchObject([
      { customer, plan: 'pro', inGrace: true, endsAt: iso(day(12)), reason: 'payment_failed' },
    ]);

    ledgerhook.clock.set(day(13));
    expect((await ledgerhook.call('/v1/admin/lapses')).data).toEqual([]);
    expect((await ledgerhook.call(`/v1/admin/customers/${customer}`)).findings).toContainEqual(
      expect.objectContaining({
        severity: 'problem',
        message: expect.stringContaining('only an increase: 2 of 5 are left'),
      }),
    );
  });
});

test('an increase that waited for its payment ends when that is lost', async () => {
  const { account, customer, bill, lose } = begin(items('pro', 2));
  const before = account.takeEvents();
  const { items: unchanged } = ofType(before, 'customer.subscription.created')[0]!.data.object;
  lose(3, bill(1, items('pro', 50)).charge);
  const events = account.takeEvents();
  const [update] = ofType(events, 'customer.subscription.updated');
  await service().deliver(
    ...before,
    edited(update!, { items: unchanged }),
    ...events.map((event) =>
      event === update ? { ...event, created: event.created + 30 } : event,
    ),
  );
  expect((await service().check(customer, 'seats', day(2))).limit).toBe(50);
  expect((await service().check(customer, 'seats', day(4))).limit).toBe(2);
});

test('the past shows a return to the seats of an old change of plan', async () => {
  const { account, customer, change } = begin(items('basic'));
  const seats = [2, 5, 2, 4, 7];
  seats.forEach((quantity, index) => change(index + 1, items('pro', quantity)));
  await service().deliver(...account.takeEvents());
  const answers = seats.map((_, index) => service().check(customer, 'seats', day(index + 1)));
  expect((await Promise.all(answers)).map(({ limit }) => limit)).toEqual(seats);
});

test('two payments for one period each give their credits', async () => {
  const { account, customer, bill } = begin(items('metered'));
  bill(0, items('pro_yearly'));
  bill(0, items('metered'));
  await service().deliverTogether(account.takeEvents());
  expect(await service().call(`/v1/customers/${customer}/credits/calls`)).toMatchObject({
    credits: 2000,
  });
});

test('a trial that is ended in its first second gives no credits of its own', async () => {
  const account = newShop();
  const ids = account.createSubscription({ items: items('metered'), trialDays: 14 });
  account.endTrial(ids.subscription);
  await service().deliver(...account.takeEvents().toReversed());
  expect(await service().call(`/v1/customers/${ids.customer}/credits/calls`)).toMatchObject({
    credits: 1000,
  });
});

test('a failed debit that only a reconciliation shows leaves only a grace', async () => {
  const { account, ledgerhook } = await shop();
  const customer = account.createCustomer();
  account.setPaymentOutcome(customer, 'debit_fails');
  account.createSubscription({ customer, items: items('pro_yearly') });
  await ledgerhook.deliverTogether(account.takeEvents());
  advanceTo(account, day(60));
  ledgerhook.clock.set(account.now);
  await reconcile(ledgerhook, { scope: 'full' });

  expect(await ledgerhook.check(customer, 'sso', day(10))).toMatchObject({ reason: 'grace' });
  expect(await ledgerhook.check(customer, 'sso')).toMatchObject({ reason: 'payment_failed' });
});

test('a refund whose first event is its failure stood until then', async () => {
  const { account, ledgerhook } = await shop(newShop({ apiVersion: '2022-11-15' }));
  const { customer, charge } = account.checkout({ items: items('export'), invoiceCreation: true });
  advanceTo(account, day(1));
  const refund = account.refund(charge!);
  advanceTo(account, day(3));
  account.failRefund(refund);
  advanceTo(account, day(4));
  ledgerhook.clock.set(account.now);
  await ledgerhook.deliverTogether(account.takeEvents());
  await reconcile(ledgerhook, { scope: 'full' });

  expect(await ledgerhook.check(customer, 'export', day(2))).toMatchObject({ reason: 'refunded' });
  expect(await ledgerhook.check(customer, 'export')).toMatchObject({ reason: 'purchase' });
});
