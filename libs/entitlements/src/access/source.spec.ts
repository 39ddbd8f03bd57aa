import { expect, test } from '@jest/globals';
import { updated } from './source.js';

test('the present phase is not set aside where later ones start in the future', () => {
  const phases = [100, 200, 300, 400, 500].map((startsAt, index) => ({
    startsAt,
    estimated: false,
    standing: 'overdue' as const,
    stopsAt: null,
    items: [
      {
        price: 'price_pro',
        product: 'prod_pro',
        lookupKey: null,
        quantity: index + 1,
        through: 900,
      },
    ],
  }));
  const { source, past } = updated(undefined, {
    id: 'sub_1',
    type: 'subscription',
    payer: 'cus_1',
    ownerHints: {},
    from: null,
    phases,
    keepFrom: null,
    lastEventAt: 250,
  });

  expect(source.phases.map(({ startsAt }) => startsAt)).toEqual([200, 300, 400, 500]);
  expect(past.map(({ startsAt }) => startsAt)).toEqual([100]);
});
