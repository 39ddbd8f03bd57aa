import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test } from '@jest/globals';
import { parsePolicy } from '@ledgerhook/entitlements';
import { SandboxAccount } from '@ledgerhook/sandbox';
import { EVENTS_ALSO_USED, EVENTS_FOR_ACCESS, StripeInspector } from '@ledgerhook/stripe';
import { draftPlans } from '../../apps/ledgerhook/src/commands/init/draft.js';
import { policyText } from '../../apps/ledgerhook/src/commands/init/policy-text.js';
import { KEYS } from '../support/api.js';
import { perTest } from '../support/ledgerhook.js';
import { newFolder } from '../support/postgres.js';
import { onNewDatabase, run, serve, stopProcesses } from '../support/process.js';

const KEY = 'rk_test_notToBeShown';
const harness = perTest();
afterEach(stopProcesses);

const emptyAccount = () => new SandboxAccount({ startsAt: Math.floor(Date.now() / 1000) - 60 });

function shop() {
  const account = emptyAccount();
  account.createProduct({ id: 'prod_pro', name: 'Pro', features: ['sso', 'audit-log'] });
  account.createProduct({ id: 'prod_old', name: 'Pro', archived: true });
  account.createProduct({ id: 'prod_api', name: 'API calls' });
  account.createProduct({ id: 'prod_book', name: 'The Book' });
  account.createProduct({ id: 'prod_team', name: 'Team' });
  const buyers: Record<string, string> = {};
  for (const [id, product, amount, more] of [
    ['monthly', 'prod_pro', 3000, {}],
    ['yearly', 'prod_pro', 30_000, { interval: 'year' }],
    ['archived', 'prod_pro', 2000, { archived: true }],
    ['fee', 'prod_pro', 9900, { interval: null }],
    ['old', 'prod_old', 900, {}],
    ['metered', 'prod_api', 2, { metered: true }],
    ['book', 'prod_book', 4900, { interval: null }],
    ['team', 'prod_team', 9000, {}],
    ['free', 'prod_team', 0, {}],
    ['inline', 'prod_custom', 70_000, { inline: true }],
  ] as const) {
    const price = account.createPrice({ id: `price_${id}`, product, amount, ...more });
    buyers[id] = account.checkout({ items: [{ price }] }).customer;
  }
  return { account, buyers };
}

async function setUp(account: SandboxAccount, more = {}) {
  const stripe = await harness.serve(account);
  const cwd = newFolder();
  const env = { ...KEYS, STRIPE_SECRET_KEY: KEY, STRIPE_API_BASE: stripe.url, ...more };
  const file = join(cwd, 'ledgerhook.yaml');
  const init = (...args: string[]) => run(['init', ...args], { cwd, env });
  return { stripe, cwd, env, file, init };
}

async function plansOf(account: SandboxAccount, prepare = (_stripe) => {}) {
  const stripe = await harness.serve(account);
  prepare(stripe);
  const accounts = { connected: [], reachable: [''], contexts: null };
  const catalog = await new StripeInspector(KEY, new URL(stripe.url), accounts).catalog();
  const text = policyText(draftPlans(catalog.products), catalog.metadataKeys);
  const { plans, ...rest } = parsePolicy(text, 'the draft');
  expect(rest).toEqual({ access: {}, alerts: {}, destinations: [] });
  const entries = Object.entries(plans).map(([name, { stripe: ids, features }]) => [
    name,
    `${ids.join()} gives ${Object.keys(features).join()}`,
  ]);
  return { plans: Object.fromEntries(entries), text, catalog, stripe };
}

async function allowed(api, customer: string) {
  const { features } = await api.entitlements(customer);
  return Object.keys(features)
    .filter((name) => features[name].allowed)
    .sort();
}

test('with no service running, it writes a policy and imports, and each buyer has what they bought', async () => {
  const { account, buyers } = shop();
  const { init, cwd, env, stripe } = await setUp(account);
  const { code, stdout, stderr } = await init('--import');
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).toMatch(/\(import\): completed/);
  expect(stdout).toContain('Check pro_one_time.');
  expect(stdout).not.toContain(KEY);
  expect(stdout.split(/\s+/)).toEqual(
    expect.arrayContaining([...EVENTS_FOR_ACCESS, ...EVENTS_ALSO_USED]),
  );
  expect(stripe.requests.filter(({ method }) => method !== 'GET')).toEqual([]);

  const { api } = await serve({ cwd, env });
  const answers = {};
  for (const [price, buyer] of Object.entries(buyers)) answers[price] = await allowed(api, buyer);
  expect(answers).toEqual({
    monthly: ['audit-log', 'sso'],
    yearly: ['audit-log', 'sso'],
    archived: ['audit-log', 'sso'],
    fee: ['pro_one_time'],
    old: ['pro_2'],
    metered: ['api_calls'],
    book: ['the_book'],
    team: ['team'],
    free: ['team_free'],
    inline: ['prod_custom'],
  });
});

test('a running service gets the policy if it has none, and keeps one that it has', async () => {
  const { account, buyers } = shop();
  const { init, cwd, env, file } = await setUp(account, await onNewDatabase());
  const stopped = await init('--import');
  expect(stopped.code).toBe(1);
  expect(stopped.stderr).toMatch(/Is the service running\?\n.*the import did not finish/);

  const service = await serve({ env });
  const url = await service.url();
  expect((await init('--force', '--import', '--url', url)).code).toBe(0);
  expect(await allowed(service.api, buyers.team!)).toEqual(['team']);

  account.state.get('product', 'prod_team').name = 'Business';
  const again = await init('--force', '--import', '--url', url);
  expect(again.stdout).toMatch(/Replaced ledgerhook.yaml[^]*keeps the policy that it has/);
  expect(readFileSync(file, 'utf8')).toContain('business: true');
  expect(await allowed(service.api, buyers.team!)).toEqual(['team']);
  expect(readdirSync(cwd)).toEqual(['ledgerhook.yaml']);
});

test('with no terminal it neither asks nor imports, and it says what the key may not read', async () => {
  const { init, cwd, file, stripe } = await setUp(shop().account);
  stripe.permit({ unreadable: ['products'] });
  const { code, stdout } = await init();
  expect(code).toBe(0);
  expect(stdout).toMatch(/may not read Products[^]*Nothing was imported/);
  expect(readFileSync(file, 'utf8')).toContain('prod_team: true');
  expect(readdirSync(cwd)).toEqual(['ledgerhook.yaml']);
});

test('it leaves an existing policy as it is, also where --force meets a failure', async () => {
  const { init, file, stripe } = await setUp(shop().account);
  writeFileSync(file, '# mine');
  expect(await init()).toMatchObject({ code: 1, stderr: expect.stringContaining('--force') });
  stripe.permit({ unreadable: ['prices'] });
  expect(await init('--force')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('may not read Prices'),
  });
  expect(readFileSync(file, 'utf8')).toBe('# mine');
});

test.each([
  ['no key', { STRIPE_SECRET_KEY: undefined }, /^Set STRIPE_SECRET_KEY/],
  ['no products', {}, /no products in test mode/],
])('with %s it writes nothing, and says why', async (_, env, message) => {
  const { init, cwd } = await setUp(emptyAccount(), env);
  expect(await init()).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  expect(readdirSync(cwd)).toEqual([]);
});

test('any name becomes a plan of its own, and stays text', async () => {
  const account = emptyAccount();
  const names = {
    equipe_pro_plus: 'Équipe Pro+',
    pro: 'Pro',
    pro_2: 'PRO!',
    pro_2_2: 'Pro 2',
    a_defaultplan_pro_b_c: 'a\ndefaultPlan: pro\r#b\u2028c: [',
    true: 'True',
    2027: '2027',
    '1e3': '1e3',
    proto: '__proto__',
    constructor: 'constructor',
    プロ: 'プロ',
    prod_11: '🚀',
    ['x'.repeat(60)]: 'x'.repeat(250),
  };
  const order = Object.entries(names).sort(([a], [b]) => +(a === 'prod_11') - +(b === 'prod_11'));
  const ids = order.map(([plan], index) => (plan === 'prod_11' ? plan : `id: [${index}], #`));
  order.forEach(([, name], index) => account.createProduct({ id: ids[index], name }));
  expect((await plansOf(account)).plans).toEqual(
    Object.fromEntries(order.map(([plan], index) => [plan, `${ids[index]} gives ${plan}`])),
  );
});

test("a name or an id that two things share gives nobody the other's plan", async () => {
  const account = emptyAccount();
  account.createProduct({ id: 'prod_course', name: 'SSO' });
  account.createProduct({ id: 'gold', name: 'Gold', features: ['sso'] });
  account.createPrice({ id: 'price_gold', product: 'gold', amount: 9000 });
  account.createPrice({ product: 'prod_course', lookupKey: 'gold', amount: 100 });
  expect((await plansOf(account)).plans).toEqual({
    sso_2: 'prod_course gives sso_2',
    gold: 'price_gold gives sso',
  });
});

test('prices that may be tiers are marked, and a month beside a year is not', async () => {
  const { account } = shop();
  account.createPrice({ product: 'prod_team', amount: 20_000 });
  const { text } = await plansOf(account);
  expect(text.match(/CHECK: Its prices differ.*\n.*/g)).toEqual([expect.stringMatching(/team:$/)]);
});

test('hundreds of products take a few calls, and a 429 loses none', async () => {
  const account = emptyAccount();
  for (let index = 0; index < 450; index++)
    account.createPrice({ product: account.createProduct({ name: 'Plan' }), amount: 100 });
  let calls = 0;
  const { plans, stripe } = await plansOf(account, (server) =>
    server.intercept(() => (++calls === 5 ? { status: 429 } : undefined)),
  );
  expect(Object.keys(plans)).toHaveLength(450);
  expect(stripe.requests.length).toBeLessThan(20);
});
