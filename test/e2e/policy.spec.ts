import { expect, test } from '@jest/globals';
import { perTest, POLICY } from '../support/ledgerhook.js';
import { DAY, items, newAccount, START, subscribed } from '../support/stripe.js';
import { until } from '../support/wait.js';

const { start, beside } = perTest();

test('with no policy file, each product is a feature', async () => {
  const ledgerhook = await start({ now: START, policy: null });
  const { activated, customer } = subscribed();
  await ledgerhook.deliver(activated);
  expect(Object.keys((await ledgerhook.entitlements(customer)).features)).toEqual(['prod_pro']);
  expect(await ledgerhook.check(customer, 'prod_pro')).toMatchObject({
    allowed: true,
    limit: null,
  });
  expect(await ledgerhook.check(customer, 'prod_basic')).toMatchObject({
    allowed: false,
    reason: 'not_entitled',
  });
});

test('once a database has had a policy, a missing file stops the start', async () => {
  const ledgerhook = await start();
  await expect(ledgerhook.restart({ policy: null })).rejects.toThrow(/policy file .* is missing/);
});

test('a changed policy holds at once in every process, before any worker has caught up', async () => {
  const first = await start({ now: START });
  const { activated, customer } = subscribed('unnamed');
  await first.deliver(activated);
  await first.restart({ role: 'api' });
  expect((await first.check(customer, 'sso')).allowed).toBe(false);

  const policy = POLICY.replace('price_pro,', 'price_pro, prod_unnamed,');
  const second = await beside(first, { policy });
  expect((await second.check(customer, 'sso')).allowed).toBe(true);
  await until('the older process agrees', async () => (await first.check(customer, 'sso')).allowed);

  await beside(first, { policy, role: 'worker' });
  await until('the sweep has caught up', async () => (await first.status()).alerts.open === 0);
  expect(await first.messages('entitlements.changed', customer)).toMatchObject([
    { features: { sso: { allowed: true } } },
  ]);
});

test('the same policy, written another way or with a destination, changes nothing', async () => {
  const ledgerhook = await start({ now: START });
  await ledgerhook.restart({ policy: `# a comment\n${POLICY.replaceAll('\n', '\r\n')}` });
  const destination = 'destinations: [{ url: "http://127.0.0.1:9/token", secretEnv: S }]';
  await ledgerhook.restart({ policy: POLICY + destination, env: { S: `whsec_${'A'.repeat(32)}` } });
  expect(await ledgerhook.sql('SELECT generation FROM ledgerhook.policies')).toEqual([
    { generation: 1 },
  ]);
});

test('a price id matches before a lookup key, and that before a product', async () => {
  const policy = `plans:
  a: { stripe: [prod_x], features: { level: 1 } }
  b: { stripe: [key_2, key_3], features: { level: 2 } }
  c: { stripe: [price_3], features: { level: 3 } }`;
  const ledgerhook = await start({ now: START, policy });
  const account = newAccount();
  for (const level of [1, 2, 3]) {
    const price = account.createPrice({
      id: `price_${level}`,
      lookupKey: `key_${level}`,
      product: 'prod_x',
      amount: 100,
    });
    const { customer } = account.checkout({ items: [{ price }] });
    await ledgerhook.deliver(...account.takeEvents().reverse());
    expect((await ledgerhook.check(customer, 'level')).limit).toBe(level);
  }
  expect(await ledgerhook.list('alerts')).toEqual([]);
});

test("the application's own id finds what was bought for it, also after the key for it changes", async () => {
  const ledgerhook = await start({ now: START + DAY });
  const account = newAccount();
  const customer = account.createCustomer({ metadata: { tenant_id: 'parent', org: 'by-org' } });
  account.checkout({
    customer,
    items: items('pro'),
    subscriptionMetadata: { tenant_id: 'north' },
    clientReferenceId: 'forged',
  });
  account.checkout({ customer, items: items('basic', 2), metadata: { tenant_id: 'south' } });
  account.checkout({ customer, items: items('basic', 4), clientReferenceId: 'forged' });
  account.checkout({ items: items('basic', 8), clientReferenceId: 'referred' });
  await ledgerhook.deliver(...account.takeEvents().reverse());
  const seats = (...ids: string[]) =>
    Promise.all(ids.map(async (id) => (await ledgerhook.check(id, 'seats')).limit));

  expect(await seats('north', 'south', 'parent', 'referred', 'forged', customer)).toEqual([
    1,
    2,
    4,
    8,
    null,
    7,
  ]);
  await ledgerhook.restart({ policy: POLICY.replace('tenant_id', 'org'), role: 'api' });
  expect(await seats('north', 'by-org')).toEqual([null, 7]);
});
