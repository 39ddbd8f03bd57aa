import { describe, expect, test } from '@jest/globals';
import { observedIn, replay } from '@ledgerhook/billing';
import type { ItemInput } from '@ledgerhook/sandbox';
import { policyOf, replayed } from '../support/replay.js';
import { advanceTo, APRIL, edited, items, ofType, without } from '../support/stripe.js';
import { begin, day, TANGLED_POLICY, type Setting } from './begin.js';

// Histories in which several rules meet. The simulation found most of them.

const policy = policyOf(TANGLED_POLICY);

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
  {
    name: 'an add-on that is paid for after a month was lost in a dispute is held, without the month',
    buys: items('basic'),
    tell: ({ lose, charge, bill }) => {
      lose(1, charge);
      bill(2, [...items('basic'), ...items('extra')]);
    },
    limits: [
      [3, 'projects', 13],
      [3, 'reports', 0],
    ],
  },
  ...(['declines', 'debit_fails'] as const).flatMap((outcome): Case[] => [
    {
      name: `seats that are paid for on top of a bad upgrade stay, beside the old seat (${outcome})`,
      buys: items('basic'),
      tell: ({ at, bill, payments }) => {
        payments(outcome);
        bill(1, items('pro'));
        payments('succeeds');
        bill(2, items('pro', 20));
        at(outcome === 'declines' ? 2 : 6);
      },
      limits: [
        [20, 'seats', 20],
        [20, 'sso', null],
      ],
    },
    {
      name: `an unpaid increase that is undone with proration leaves what was paid for (${outcome})`,
      buys: items('pro', 2),
      tell: ({ at, bill, payments }) => {
        payments(outcome);
        bill(1, items('pro', 50));
        bill(6, items('pro', 2));
        at(20);
      },
      limits: [[20, 'seats', 2]],
    },
    {
      name: `an upgrade from a free price falls back to it (${outcome})`,
      buys: items('gratis', 2),
      tell: ({ at, bill, payments }) => {
        payments(outcome);
        bill(1, items('pro', 5));
        at(20);
      },
      limits: [
        [20, 'seats', 2],
        [20, 'sso', 0],
      ],
    },
  ]),
  {
    name: 'a partial reduction after a paid increase removes the owed seats first',
    buys: items('pro', 2),
    tell: ({ at, bill, payments }) => {
      payments('debit_fails');
      bill(1, items('pro', 5));
      payments('succeeds');
      bill(2, items('pro', 9));
      bill(6, items('pro', 7));
      at(20);
    },
    limits: [[20, 'seats', 6]],
  },
  {
    name: 'a disputed increase that is undone and bought again with a declined card is not held',
    buys: items('pro', 2),
    tell: ({ at, bill, change, lose, payments }) => {
      lose(2, bill(1, items('pro', 5)).charge);
      change(3, items('pro', 2));
      payments('declines');
      bill(4, items('pro', 9));
      at(20);
    },
    limits: [
      [5, 'seats', 9],
      [20, 'seats', 2],
    ],
  },
  {
    name: 'a change of plan with its proration deferred does not escape a declined renewal',
    buys: items('basic'),
    tell: ({ change, payments }) => {
      payments('declines');
      change(40, items('pro', 50));
    },
    limits: [[41, 'seats', 0]],
  },
  {
    name: 'an update that waited for its payment and expired takes nothing from a later one',
    buys: items('pro', 2),
    tell: ({ at, change, payments, subscription }) => {
      payments('declines');
      const pending = { proration: 'always_invoice', pendingIfIncomplete: true } as const;
      at(1).changeItems(subscription, items('pro', 5), pending);
      change(3, items('pro', 5));
    },
    limits: [
      [2, 'seats', 2],
      [20, 'seats', 5],
    ],
  },
  {
    name: 'a declined renewal whose last retry is a debit that fails is not forgiven',
    buys: items('pro'),
    tell: ({ at, payments }) => {
      payments('declines');
      at(32);
      payments('debit_fails');
      at(50);
    },
    limits: [[50, 'sso', 0]],
  },
  {
    name: 'an update while a sent invoice is open does not make it paid',
    buys: items('pro_yearly', 2),
    setting: { sent: true },
    tell: ({ at, subscription }) => {
      at(5).updateSubscription(subscription, { metadata: { po: '7' } });
      at(70);
    },
    limits: [
      [59, 'seats', 2],
      [60, 'seats', 0],
    ],
  },
  {
    name: 'an invoice that a person marks uncollectible is forgiven',
    buys: items('pro'),
    tell: ({ account, at, payments, subscription }) => {
      payments('declines');
      at(32).markUncollectible(account.retrieve(subscription).latest_invoice as string);
    },
    limits: [[50, 'sso', null]],
  },
  {
    name: 'an invoice that Stripe marks uncollectible after its retries is still failing',
    buys: items('pro'),
    setting: { afterRetriesInvoice: 'uncollectible' },
    tell: ({ at, payments }) => {
      payments('declines');
      at(55);
    },
    limits: [[55, 'sso', 0]],
  },
];

describe.each([
  ['in order', false],
  ['in reverse', true],
])('delivered %s', (_, reversed) => {
  test.each(CASES)('$name', ({ buys, setting, tell, limits }) => {
    const story = begin(buys, setting);
    tell(story);
    const events = story.account.takeEvents();
    const { limit } = replayed(reversed ? events.toReversed() : events, policy);
    expect(
      limits.map(([n, feature]) => [n, feature, limit(story.customer, feature, day(n))]),
    ).toEqual(limits);
  });
});

test('an increase that waited for its payment ends when that is lost', () => {
  const { account, customer, bill, lose } = begin(items('pro', 2));
  const before = account.takeEvents();
  const { items: unchanged } = ofType(before, 'customer.subscription.created')[0]!.data.object;
  lose(3, bill(1, items('pro', 50)).charge);
  const events = account.takeEvents();
  const [update] = ofType(events, 'customer.subscription.updated');
  const arrived = [
    ...before,
    edited(update!, { items: unchanged }),
    ...events.map((event) =>
      event === update ? { ...event, created: event.created + 30 } : event,
    ),
  ];
  const { limit } = replayed(arrived, policy);
  expect(limit(customer, 'seats', day(2))).toBe(50);
  expect(limit(customer, 'seats', day(4))).toBe(2);
});

test('time that was never paid for and is then credited raises an alert', () => {
  const alertsAfter = (outcome: 'succeeds' | 'debit_fails') => {
    const { account, bill, payments } = begin(items('pro', 2));
    payments(outcome);
    const { invoice } = bill(1, items('pro', 50));
    bill(6, items('pro', 2));
    const { alerts } = replayed(account.takeEvents(), policy);
    return alerts.filter(({ subject }) => subject === invoice).map(({ kind }) => kind);
  };
  expect(alertsAfter('debit_fails')).toEqual(['debit_failed', 'unpaid_time_credited']);
  expect(alertsAfter('succeeds')).toEqual([]);
});

test("invoice lines stand in for a subscription's events that were lost", () => {
  const { account, customer, bill, lose } = begin(items('basic'));
  const { charge } = bill(1, items('pro'));
  bill(2, items('pro', 20));
  lose(3, charge);
  const events = account.takeEvents();
  const last = edited(ofType(events, 'customer.subscription.updated').at(-1)!);
  const { timelineOf } = replayed([...without(events, 'customer.subscription'), last], policy);
  const held = timelineOf(customer)
    .windowsFrom(day(4))
    .filter(({ reason }) => reason === 'subscribed');
  expect(held).toMatchObject([
    { plan: 'pro', quantity: 19 },
    { plan: 'basic', quantity: 1 },
  ]);
});

test('a failed invoice counts as paid once Stripe calls its subscription active, though its own event is lost', () => {
  const { account, at, customer, payments, subscription } = begin(items('pro'));
  payments('declines');
  at(32);
  const before = account.takeEvents();
  at(33).payInvoice(account.retrieve(subscription).latest_invoice as string);
  const after = ofType(account.takeEvents(), 'customer.subscription.updated');
  expect(replayed([...before, ...after], policy).limit(customer, 'seats', day(50))).toBe(1);
});

test('a change in mid-period that only a fetch shows holds from that fetch', () => {
  const { account, change } = begin(items('pro', 2));
  const first = ofType(account.takeEvents(), 'customer.subscription.updated');
  change(10, items('pro', 5));
  const second = ofType(account.takeEvents(), 'customer.subscription.updated');
  // A fetch is dated a second before it was answered.
  const fetched = [...first, ...second].flatMap(observedIn).map((observation, order) => {
    const { evidence } = observation;
    const read = { through: evidence.second + 1, order };
    return {
      ...observation,
      evidence: { ...evidence, kind: 'read', second: evidence.second - 1, previous: null, read },
    };
  });
  const held = replay(fetched, policy).sources[0]!.windows.filter(
    ({ reason }) => reason === 'subscribed',
  );
  expect(held).toMatchObject([
    { quantity: 2, endsAt: day(10) - 1 },
    { quantity: 5, startsAt: day(10) - 1 },
  ]);
});
