import { LedgerhookClient } from '../../dist/libs/client/src/index.js';
import { CONNECTIONS, sendRepeatedly } from './client.js';
import { getRequest, KEYS, postRequest } from './requests.js';

const WARM_UP_MS = 1000;
const MEASURED_MS = 3000;
const BATCH = 100;

/** `isRight` is given each parsed answer, and the index of its request. */
export async function requestsPerSecond(port, requests, isRight) {
  const check = (body, index) => {
    if (!isRight(JSON.parse(body), index))
      throw new Error(`A lookup answered ${body} to ${requests[index]}`);
  };
  await sendRepeatedly(port, requests, WARM_UP_MS, check);
  return (await sendRepeatedly(port, requests, MEASURED_MS, check)).perSecond;
}

const get = (customer, rest) =>
  getRequest(`/v1/customers/${customer}/entitlements${rest}`, KEYS.APP_API_KEY);
const post = (path, json) => postRequest(path, KEYS.APP_API_KEY, json);
const evaluate = (flag, targetingKey) =>
  post(`/ofrep/v1/evaluate/flags${flag}`, { context: { targetingKey } });
const allows = (answer, customer) => answer.customer === customer && answer.allowed;

/** Each gives one customer's requests, and judges an answer. Every customer has the plan `pro`. */
export const FORMS = {
  'one feature': [(customer) => [get(customer, '/sso')], allows],
  'with quantity': [
    (customer) => [1, 7, 23, 50].map((n) => get(customer, `/projects?quantity=${n}`)),
    allows,
  ],
  'with at': [(customer) => [get(customer, `/sso?at=${new Date().toISOString()}`)], allows],
  'all features': [
    (customer) => [get(customer, '')],
    ({ features }, customer) => allows(features.sso, customer),
  ],
  'a batch of 1': [
    (customer) => [post('/v1/entitlements/check', { checks: [{ customer, feature: 'sso' }] })],
    ({ data }, customer) => allows(data[0], customer),
  ],
  'OFREP, one flag': [(customer) => [evaluate('/sso', customer)], ({ value }) => value === true],
  'OFREP, all flags': [
    (customer) => [evaluate('', customer)],
    ({ flags }) => flags.find(({ key }) => key === 'sso').value,
  ],
};

async function batchChecksPerSecond(port, customers) {
  const batches = customers
    .map((_, index) => index % BATCH === 0 && customers.slice(index, index + BATCH))
    .filter((batch) => batch.length === Math.min(BATCH, customers.length));
  const requests = batches.map((batch) =>
    post('/v1/entitlements/check', {
      checks: batch.map((customer) => ({ customer, feature: 'sso' })),
    }),
  );
  const isRight = ({ data }, index) => batches[index].every((id, at) => allows(data[at], id));
  return batches[0].length * (await requestsPerSecond(port, requests, isRight));
}

/** Each caller awaits one check after another, and yields to the event loop after every 1,000. */
async function clientChecksPerSecond(port, customers, callers, cache) {
  const url = `http://127.0.0.1:${port}`;
  const options = { url, apiKey: KEYS.APP_API_KEY, whenUnreachable: { lastKnownOr: 'throw' } };
  const client = new LedgerhookClient({ ...options, cache, timeoutMs: 30_000 });
  const run = async (ms) => {
    let count = 0;
    const startedAt = performance.now();
    const call = async () => {
      while (performance.now() - startedAt < ms) {
        const customer = customers[count++ % customers.length];
        const answer = await client.check(customer, 'sso');
        if (!allows(answer, customer) || answer.fallback)
          throw new Error(`The client answered ${JSON.stringify(answer)} for ${customer}`);
        if (count % 1000 === 0) await new Promise(setImmediate);
      }
    };
    await Promise.all(Array.from({ length: callers }, call));
    return (1000 * count) / (performance.now() - startedAt);
  };
  await run(WARM_UP_MS);
  await client.checkMany(customers.map((customer) => ({ customer, feature: 'sso' })));
  return run(MEASURED_MS).finally(() => client.close());
}

export const CLIENT_FORMS = {
  'client checks a second, one at a time': [1, false],
  [`client checks a second, ${CONNECTIONS} at a time`]: [CONNECTIONS, false],
  'client checks a second, cached': [1, true],
};
export const BATCH_FIGURE = `checks a second, in batches of ${BATCH}`;

/** The figures go by the names of the forms. */
export async function measureForms(port, customers) {
  const figures = {};
  for (const [form, [requestsOf, isRight]] of Object.entries(FORMS)) {
    const ofEach = customers.map(requestsOf);
    figures[form] = await requestsPerSecond(port, ofEach.flat(), (answer, index) =>
      isRight(answer, customers[Math.floor(index / ofEach[0].length)]),
    );
  }
  figures[BATCH_FIGURE] = await batchChecksPerSecond(port, customers);
  for (const [form, [callers, cache]] of Object.entries(CLIENT_FORMS))
    figures[form] = await clientChecksPerSecond(port, customers, callers, cache);
  return figures;
}
