import { expect, test } from '@jest/globals';
import { perTest } from '../support/ledgerhook.js';
import { pass, reconcile, shopsOn } from '../support/reconcile.js';
import { HOUR, items, ofType } from '../support/stripe.js';

const setUp = shopsOn(perTest());

test('runs take live subscriptions in turns where all of them each night would pass the budget', async () => {
  const accounts = Array.from({ length: 84 }, (_, n) => `acct_${n}`).join(',');
  const { account, stripe, ledgerhook, hideEvents } = await setUp();
  for (let n = 0; n < 150; n++) account.createSubscription({ items: items('pro') });
  await ledgerhook.deliverTogether(ofType(account.takeEvents(), 'customer.subscription.updated'));
  pass(account, ledgerhook, 2 * HOUR);
  hideEvents();
  await ledgerhook.restart({ env: { STRIPE_CONNECTED_ACCOUNTS: accounts } });

  const run = await reconcile(ledgerhook);
  expect(run.notes).toEqual([
    expect.stringContaining('150 live subscriptions are taken in turns, over 2 runs'),
  ]);
  expect(run.budget).toMatchObject({ allowed: 5000 });
  const live = stripe.requests.filter(
    ({ path, query, account }) => path === '/v1/subscriptions' && !query.status && !account,
  );
  expect(live).toHaveLength(1);
  const [cursor] = await ledgerhook.sql(
    `SELECT after FROM ledgerhook.reconciliation_cursors WHERE name = 'live' AND account = ''`,
  );
  await reconcile(ledgerhook);
  const pages = stripe.requests.filter(
    ({ path, query, account }) => path === '/v1/subscriptions' && !query.status && !account,
  );
  expect(pages.map(({ query }) => query.starting_after)).toEqual([undefined, cursor.after]);
  // Two runs over 85 accounts are 2,700 steps, which a busy machine takes over a minute for.
}, 180_000);
