import { expect, test } from '@jest/globals';
import { perTest, POLICY } from '../support/ledgerhook.js';
import { sql } from '../support/postgres.js';
import { APRIL, DAY, START } from '../support/stripe.js';
import { emptyDatabaseAt } from './fixture.js';

const { start } = perTest();

const item = (plan: string, quantity: number, more = {}) => ({
  price: `price_${plan}`,
  product: null,
  lookupKey: null,
  quantity,
  through: APRIL,
  ...more,
});
const overdue = (items: object[], replaced: object[]) => ({
  standing: 'overdue',
  items,
  overdue: { graceFrom: START, invoiced: false, replaced, bill: {} },
});
const lost = (instead: object | null) => ({ kind: 'dispute_lost', instead });

/** A term as release 0.1.0 stored it, and the seats that it gave during the grace and after it. */
const TERMS: Record<string, [term: object, seats: [number, number]]> = {
  renewal: [overdue([item('pro', 5)], []), [5, 0]],
  paid: [overdue([item('pro', 5, { paidThrough: APRIL })], []), [5, 5]],
  increase: [overdue([item('pro', 8)], [item('pro', 5)]), [8, 5]],
  upgrade: [overdue([item('pro', 8)], [item('basic', 2)]), [8, 2]],
  debit: [
    overdue(
      [item('pro', 8, { debitFailedAt: START }), item('basic', 2, { debitFailedAt: null })],
      [],
    ),
    [10, 2],
  ],
  period: [{ items: [item('pro', 5, { reversals: [lost(null)] })] }, [0, 0]],
  plan: [{ items: [item('pro', 5, { reversals: [lost(item('basic', 3))] })] }, [3, 3]],
  increases: [
    {
      items: [
        item('pro', 9, {
          reversals: [
            lost(item('pro', 6)),
            { kind: 'unpaid', instead: item('pro', 7), graceFrom: START },
          ],
        }),
      ],
    },
    [6, 4],
  ],
};

test('terms that release 0.1.0 stored give the same answers, and prices keep the keys that it saw', async () => {
  const url = await emptyDatabaseAt('StoreDeliveries1799900000000');
  for (const [id, [stored]] of Object.entries(TERMS)) {
    const term = {
      startsAt: START,
      estimated: false,
      standing: 'subscribed',
      stopsAt: null,
      ...stored,
    };
    // Its windows are of no policy, so each lookup derives them from the terms.
    await sql(
      url,
      `INSERT INTO ledgerhook.access_sources
         (id, type, payer, owner_hints, suspensions, since, news_at, terms, spans, generation)
       VALUES ($1, 'subscription', $1, '{}', '[]', $2, $2, $3, '[]', -1)`,
      [id, START, JSON.stringify([term])],
    );
  }
  const sightings = [
    { facts: { items: [item('old', 1, { lookupKey: 'first' })] }, links: {} },
    { facts: { items: [item('old', 1, { lookupKey: 'last' }), item('bare', 1)] }, links: {} },
    {
      facts: { items: [item('old', 1)] },
      links: { lookupKeys: { price_once: 'once', price_bare: '' } },
    },
    { facts: { items: [] }, previous: { items: [item('left', 1, { lookupKey: 'left' })] } },
    { facts: {}, previous: null, links: { lineItems: [item('sold', 1, { lookupKey: 'sold' })] } },
  ];
  for (const [second, evidence] of sightings.entries())
    await sql(
      url,
      `INSERT INTO ledgerhook.object_history VALUES ('sub_1', $1, 'evt_1', $2, 'applied', 'later_second', NULL, 'active', now())`,
      [second, JSON.stringify(evidence)],
    );

  const ledgerhook = await start({ now: START, policy: POLICY, env: { DATABASE_URL: url } });
  for (const [id, [, seats]] of Object.entries(TERMS)) {
    const answers = await Promise.all(
      [1, 10].map((n) => ledgerhook.check(id, 'seats', START + n * DAY)),
    );
    expect([id, answers.map(({ limit }) => limit ?? 0)]).toEqual([id, seats]);
  }
  expect(
    await sql(url, 'SELECT price, lookup_key FROM ledgerhook.price_lookup_keys ORDER BY price'),
  ).toEqual([
    { price: 'price_left', lookup_key: 'left' },
    { price: 'price_old', lookup_key: 'last' },
    { price: 'price_once', lookup_key: 'once' },
    { price: 'price_sold', lookup_key: 'sold' },
  ]);
});
