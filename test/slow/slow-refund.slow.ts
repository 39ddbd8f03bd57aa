import { expect, test } from '@jest/globals';
import { shopWithActions } from '../support/actions.js';
import { perTest } from '../support/ledgerhook.js';

const harness = perTest();

// It waits out the real 10 s limit on a call to Stripe, which is too long for `npm test`.
test('a refund is made once where the call times out after it', async () => {
  const shop = await shopWithActions(harness);
  shop.stripe.spoilWrites('hang');
  const { body } = await shop.refund({ amount: 1000 });
  expect(await shop.finished(body.id)).toMatchObject({
    state: 'succeeded',
    error: null,
    amount: 1000,
  });
  expect(shop.refundsAtStripe()).toEqual([1000]);
});
