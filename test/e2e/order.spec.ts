import { describe, expect, test } from '@jest/globals';
import type { SandboxEvent } from '@ledgerhook/sandbox';
import { perTest, shared } from '../support/ledgerhook.js';
import {
  advanceTo,
  APRIL,
  DAY,
  edited,
  HOUR,
  items,
  newAccount,
  ofType,
  permutations,
  START,
  subscribed,
  without,
} from '../support/stripe.js';

const service = shared({ now: START + HOUR });
const { beside } = perTest();

/** Tells the story afresh for each order of its events, and delivers them one by one. */
async function* inEveryOrder<Story extends { events: SandboxEvent[] }>(tell: () => Story) {
  for (const order of permutations([...tell().events.keys()])) {
    const story = tell();
    await service().deliver(...order.map((index) => story.events[index]!));
    yield story;
  }
}

// The failed payout of another test stays an open difference.
const openTies = async () =>
  (await service().list('differences?state=open')).filter(({ kind }) => kind !== 'payout_failed');

describe('a later second wins', () => {
  test('a paid subscription does not stay incomplete, and the older event is kept as stale', async () => {
    const { created, activated, subscription, customer } = subscribed();
    await service().deliver({ ...activated, created: START + 1 }, created);

    expect(await service().object(subscription)).toMatchObject({
      id: subscription,
      type: 'subscription',
      status: 'active',
      customer,
      history: [
        {
          status: 'incomplete',
          evidence: { id: created.id },
          recorded: { outcome: 'stale', from: 'active', to: 'active' },
        },
        {
          status: 'active',
          evidence: { id: activated.id },
          recorded: { outcome: 'applied', from: null, to: 'active' },
        },
      ],
    });
    expect((await service().event(created.id)).outcome).toBe('stale');
    expect((await service().check(customer, 'sso')).allowed).toBe(true);
  });

  test('a canceled subscription is not brought back by its own late checkout', async () => {
    const { account, events, subscription, customer } = subscribed();
    account.advance(60);
    account.cancel(subscription);
    await service().deliver(...account.takeEvents(), ...events.toReversed());

    expect((await service().object(subscription)).status).toBe('canceled');
    expect(await service().check(customer, 'sso')).toMatchObject({
      allowed: false,
      reason: 'canceled',
    });
  });

  test('a final status refuses a later change', async () => {
    const tell = () => {
      const story = subscribed();
      story.account.advance(60);
      story.account.cancel(story.subscription);
      return {
        ...story,
        events: [
          ...story.account.takeEvents(),
          edited(story.activated, {}, { created: START + 120 }),
        ],
      };
    };
    for await (const { subscription, customer } of inEveryOrder(tell)) {
      expect(await service().object(subscription)).toMatchObject({
        status: 'canceled',
        rule: 'final_status',
      });
      expect((await service().check(customer, 'sso')).allowed).toBe(false);
    }
  });

  test('a status that only looks final does not', async () => {
    const { account, events, charge, invoice } = subscribed();
    const [refund, dispute, payout] = [
      account.refund(charge!, 100),
      account.dispute(charge!),
      account.payout({ amount: 500 }),
    ];
    account.advance(DAY);
    account.closeDispute(dispute, 'lost');
    account.setPayoutStatus(payout, 'paid');
    account.advance(DAY);
    account.failRefund(refund);
    account.closeDispute(dispute, 'won');
    account.setPayoutStatus(payout, 'failed');
    const unapplied = edited(
      ofType(events, 'invoice.paid')[0]!,
      { status: 'open' },
      { type: 'invoice.updated', created: START + DAY },
    );
    await service().deliver(...events, ...account.takeEvents(), unapplied);

    const statuses = [refund, dispute, payout, invoice].map(
      async (id) => (await service().object(id)).status,
    );
    expect(await Promise.all(statuses)).toEqual(['failed', 'won', 'failed', 'open']);
  });

  test('a first payment that arrives before its customer is kept and finds its owner', async () => {
    const account = newAccount();
    const customer = account.createCustomer({ metadata: { tenant_id: 'late-owner' } });
    const { invoice } = account.checkout({ customer, items: items('pro') });
    const events = account.takeEvents();
    await service().deliver(...ofType(events, 'invoice.paid'));
    expect(await service().object(invoice!)).toMatchObject({ status: 'paid', customer });

    await service().deliver(...without(events, 'invoice.paid').reverse());
    expect((await service().check('late-owner', 'sso')).allowed).toBe(true);
    expect(await service().messages('invoice.paid', invoice!)).toHaveLength(1);
  });
});

describe('within one second', () => {
  test('a plan change during a trial wins over the warning that shows the old plan', async () => {
    const tell = () => {
      const account = newAccount();
      const ids = account.createSubscription({ items: items('basic'), trialDays: 10 });
      account.advance(7 * DAY);
      account.changeItems(ids.subscription, items('pro'));
      return {
        ...ids,
        events: account.takeEvents().filter(({ type }) => type.startsWith('customer.subscription')),
      };
    };
    for await (const { subscription, customer } of inEveryOrder(tell)) {
      expect((await service().object(subscription)).rule).toBe('previous_attributes');
      expect((await service().check(customer, 'sso', START + 7 * DAY)).allowed).toBe(true);
      expect((await service().check(customer, 'sso', START + 7 * DAY - 1)).allowed).toBe(false);
    }
  });

  test('there and back again is told from the state before that second', async () => {
    const tell = () => {
      const story = subscribed();
      story.account.advance(60);
      story.account.changeItems(story.subscription, items('pro', 5));
      story.account.changeItems(story.subscription, items('pro', 1));
      return { ...story, events: [story.activated, ...story.account.takeEvents()] };
    };
    for await (const { customer } of inEveryOrder(tell)) {
      expect((await service().check(customer, 'seats')).limit).toBe(1);
    }
    expect(await openTies()).toEqual([]);
  });

  test('an invoice ends paid, though no event says what came before it', async () => {
    const tell = () => {
      const story = subscribed();
      return { ...story, events: story.events.filter(({ type }) => type.startsWith('invoice.')) };
    };
    for await (const { invoice } of inEveryOrder(tell)) {
      expect(await service().object(invoice)).toMatchObject({ status: 'paid', rule: 'one_way' });
    }
  });

  test('with no key, what stays open is chosen alike in each order, and is a difference until the next event', async () => {
    const tell = () => {
      const story = subscribed();
      const state = (status: string) =>
        edited(story.activated, { status }, { created: START + 60 });
      return { ...story, events: [state('unpaid'), state('active')] };
    };
    for await (const { subscription, activated } of inEveryOrder(tell)) {
      expect(await service().object(subscription)).toMatchObject({
        status: 'active',
        rule: 'provisional',
      });
      expect(await openTies()).toMatchObject([
        {
          kind: 'unsettled_tie',
          objectId: subscription,
          detail: expect.stringContaining('STRIPE_SECRET_KEY'),
        },
      ]);

      await service().deliver(
        edited(
          activated,
          { status: 'active' },
          { created: START + 90, previous: { status: 'unpaid' } },
        ),
      );
      expect(await openTies()).toEqual([]);
      const { history } = await service().object(subscription);
      expect(history[1]).toMatchObject({ status: 'unpaid', decisive: true, rule: 'next_event' });
    }
  });
});

test('simultaneous events at two processes give one active subscription each', async () => {
  const other = await beside(service());
  const stories = Array.from({ length: 60 }, () => subscribed());
  await Promise.all(
    stories.flatMap(({ created, activated }) => [
      service().accept(activated),
      other.accept(created),
      other.accept(activated),
      service().accept(created),
    ]),
  );
  await service().settled();
  const rows = await service().sql(
    `SELECT status, (SELECT count(*)::int FROM ledgerhook.object_history WHERE object_id = id) AS history
     FROM ledgerhook.stripe_objects WHERE id = ANY($1)`,
    [stories.map(({ subscription }) => subscription)],
  );
  expect(rows).toEqual(stories.map(() => ({ status: 'active', history: 2 })));
});

test('history and decisions cannot be rewritten', async () => {
  for (const table of ['object_history', 'access_decisions']) {
    await expect(service().sql(`DELETE FROM ledgerhook.${table}`)).rejects.toThrow('append-only');
  }
});

test('a decision keeps what was decided at the time, while `at` answers from all that is known', async () => {
  const { account, activated, subscription, customer } = subscribed();
  advanceTo(account, START + 60);
  account.cancel(subscription);
  const [deleted] = account.takeEvents();
  await service().deliver(activated, deleted!);

  const decisions = await service().sql(
    'SELECT * FROM ledgerhook.access_decisions WHERE customer = $1 ORDER BY version',
    [customer],
  );
  expect(decisions).toMatchObject([
    {
      evidence: [activated.id],
      generation: 1,
      windows: [{ endsAt: new Date(APRIL * 1000).toISOString() }, { reason: 'renewing' }],
    },
    { evidence: [deleted!.id], generation: 1, windows: [{ endsAt: '2027-03-01T00:01:00.000Z' }] },
  ]);
  expect((await service().check(customer, 'sso', START)).endsAt).toBe('2027-03-01T00:01:00.000Z');
});
