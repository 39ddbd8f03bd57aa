import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { APP_KEY } from '../support/api.js';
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
/** A route that is not named here must refuse the application's key. */
const FOR_THE_APPLICATION = /^\/(v1\/(customers|checkouts|entitlements)\/|ofrep\/|metrics$)/;

let ledgerhook: Ledgerhook;
let guarded: Route[];

beforeAll(async () => {
  const { started, routes } = await routesOf(() => Ledgerhook.start());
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

test("the application's key opens its own routes, and nothing under /v1/admin or elsewhere", async () => {
  const own = guarded.filter(({ url }) => FOR_THE_APPLICATION.test(url));
  const others = guarded.filter((route) => !own.includes(route));
  expect(others.map(({ url }) => url)).toContain('/v1/admin/status');
  expect(await answering(others, { key: APP_KEY }, (status) => status !== 403)).toEqual([]);
  expect(await answering(own, { key: APP_KEY }, (status) => [401, 403].includes(status))).toEqual(
    [],
  );
});
