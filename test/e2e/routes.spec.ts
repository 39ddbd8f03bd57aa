import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { ADMIN_KEY, APP_KEY } from '../support/api.js';
import { Ledgerhook } from '../support/ledgerhook.js';
import { routesOf, type Route } from '../support/routes.js';

/** A route that is not named here must ask for a key. None of these gives any data. */
const OPEN = [
  /^POST \/webhooks\/stripe$/,
  /^POST \/console\/session$/,
  /^(GET|HEAD) \/health\/(live|ready)$/,
  /^(GET|HEAD) \/docs(-json|-yaml|\/.*)?$/,
  /^(GET|HEAD) \/(console(\/\*|\/assets\/\*)?)?$/,
];
const ROLE_KEYS = {
  viewer: 'the-key-of-someone-who-only-reads',
  support: 'the-key-of-someone-in-support',
  finance: 'the-key-of-someone-in-finance',
};

/** What each role may call, as docs/reference/console.md promises. Every other route must refuse it. */
const READS = [
  /^(GET|HEAD) /,
  /^POST \/v1\/entitlements\/check$/,
  /^POST \/ofrep\//,
  /^DELETE \/console\/session$/,
];
const MAY_CALL = {
  application: [
    /^\w+ \/(v1\/(customers|checkouts|entitlements|reservations|plans|changes)\b|ofrep\/|metrics$)/,
  ],
  viewer: READS,
  support: [
    ...READS,
    /^POST \/v1\/checkouts\/:\w+\/sync$/,
    /^POST \/v1\/admin\/events\/:\w+\/replay$/,
    /^(POST|DELETE) \/v1\/admin\/(grants|suspensions)(\/:id)?$/,
    /^POST \/v1\/admin\/subscriptions\/:id\/extend-grace$/,
    /^POST \/v1\/admin\/links$/,
    /^POST \/v1\/admin\/customers\/:id\/(merge|credits\/:name\/adjustments)$/,
    /^POST \/v1\/admin\/alerts\/:id\/resolve$/,
  ],
  finance: [
    ...READS,
    /^(POST|DELETE) \/v1\/admin\/bank-statements(\/:id)?$/,
    /^(POST|DELETE) \/v1\/admin\/payouts\/:id\/(match|reject)$/,
    /^POST \/v1\/admin\/reconciliations(\/:id\/cancel)?$/,
    /^POST \/v1\/admin\/differences\/:id\/dismiss$/,
    /^POST \/v1\/admin\/(payments\/:id\/refund|subscriptions\/:id\/cancel)$/,
  ],
  admin: [/./],
};

let ledgerhook: Ledgerhook;
let guarded: Route[];

beforeAll(async () => {
  const env = {
    VIEWER_API_KEY: ROLE_KEYS.viewer,
    SUPPORT_API_KEY: `day-shift:${ROLE_KEYS.support}`,
    FINANCE_API_KEY: ROLE_KEYS.finance,
  };
  const { started, routes } = await routesOf(() => Ledgerhook.start({ env }));
  ledgerhook = started;
  guarded = routes.filter(({ method, url }) => !OPEN.some((open) => open.test(`${method} ${url}`)));
});
afterAll(() => ledgerhook.stop());

async function answering(
  routes: Route[],
  options: Parameters<Ledgerhook['request']>[1],
  isWrong: (status: number) => boolean,
) {
  const wrong = [];
  for (const { method, url, path } of routes) {
    const { status } = await ledgerhook.request(path, { method, ...options });
    if (isWrong(status)) wrong.push(`${method} ${url} answered ${status}`);
  }
  return wrong;
}

test('the walk finds every route that OpenAPI describes', async () => {
  const { paths } = await ledgerhook.call('/docs-json', { key: null });
  const walked = guarded.map(({ method, url }) => `${method} ${url}`);
  const missed = Object.entries<object>(paths)
    .flatMap(([path, methods]) =>
      Object.keys(methods).map(
        (method) => `${method.toUpperCase()} ${path.replaceAll(/\{(\w+)\}/g, ':$1')}`,
      ),
    )
    .filter((route) => !walked.includes(route));
  expect(missed.sort()).toEqual(['GET /health/live', 'GET /health/ready', 'POST /webhooks/stripe']);
});

test.each([
  ['no key', { key: null }],
  ['a wrong key', { key: 'not-the-key-but-just-as-long-as-it' }],
  ['an empty key', { key: null, headers: { authorization: 'Bearer ' } }],
])('every route that is not open refuses %s', async (_name, options) => {
  expect(await answering(guarded, options, (status) => status !== 401)).toEqual([]);
});

async function sessionOf(key: string) {
  const { body, headers } = await ledgerhook.request('/console/session', {
    key: null,
    json: { key },
  });
  const cookie = headers.get('set-cookie')!.split(';')[0]!;
  return { key: null, headers: { cookie, 'x-csrf-token': body.csrfToken } };
}

async function expectRights(role: keyof typeof MAY_CALL, routes: Route[], options: object) {
  const own = routes.filter(({ method, url }) =>
    MAY_CALL[role].some((allowed) => allowed.test(`${method} ${url}`)),
  );
  const others = routes.filter((route) => !own.includes(route));
  expect(others.length > 0).toBe(role !== 'admin');
  expect(await answering(others, options, (status) => status !== 403)).toEqual([]);
  expect(await answering(own, options, (status) => [401, 403].includes(status))).toEqual([]);
}

test.each(Object.entries({ application: APP_KEY, admin: ADMIN_KEY, ...ROLE_KEYS }))(
  'the %s key opens the routes of its role, and no other',
  (role, key) => expectRights(role as keyof typeof MAY_CALL, guarded, { key }),
);

test.each(Object.entries(ROLE_KEYS))(
  'a %s session has the rights of its key',
  async (role, key) => {
    const session = await sessionOf(key);
    expect(await ledgerhook.call('/console/session', session)).toMatchObject({ role });
    const exceptSignOut = guarded.filter(({ url }) => url !== '/console/session');
    await expectRights(role as keyof typeof MAY_CALL, exceptSignOut, session);
  },
);

test('support may sync one customer, and only finance may reconcile them all', async () => {
  const statusOf = async (key: string, json: object) =>
    (await ledgerhook.request('/v1/admin/reconciliations', { key, json })).status;
  const NO_STRIPE_KEY = 409;
  expect(await statusOf(ROLE_KEYS.support, { customer: 'cus_1' })).toBe(NO_STRIPE_KEY);
  expect(await statusOf(ROLE_KEYS.support, { scope: 'full', customer: null })).toBe(403);
  expect(await statusOf(ROLE_KEYS.finance, { scope: 'full' })).toBe(NO_STRIPE_KEY);
  expect(await statusOf(ROLE_KEYS.viewer, { customer: 'cus_1' })).toBe(403);
});

test.each(['events/replay', 'events/discard', 'reconciliations'])(
  'a dry run in the URL of %s, which takes it in the body, is refused and not carried out',
  async (path) => {
    const json = { note: 'Only looking.' };
    const { body } = await ledgerhook.request(`/v1/admin/${path}?dryRun=true`, { json });
    expect(body).toMatchObject({
      status: 400,
      detail: expect.stringContaining('nothing was done'),
    });
  },
);
