// What an application asks, through each interface.
import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { LedgerhookClient } from '../../../dist/libs/client/src/index.js';
import { admin, call, callJson, timed } from '../calls.js';
import { withServer } from '../child.js';
import { CONNECTIONS, sendConversations, sendEach, sendRepeatedly } from '../client.js';
import { CREDITS } from '../load.js';
import { attempt, expectEqual, expectThat } from '../outcome.js';
import { formatted } from '../report.js';
import { getRequest, KEYS, lookupRequest, postRequest } from '../requests.js';
import { percentile } from '../statistics.js';
import {
  BATCH,
  checkBatch,
  expectAccess,
  newcomers,
  rate,
  say,
  scaled,
  serve,
  spread,
  storeAndApply,
} from './site.js';
import { DAY } from './stories.js';

const GUARD_SERVER = fileURLToPath(new URL('guard-server.js', import.meta.url));
const UNCACHED_MAX = 20_000;
const CROWD = 100_000;
const REGULARS = 2000;

const get = (path) => getRequest(path, KEYS.APP_API_KEY);
const creditsOf = ({ id }) => `/v1/customers/${id}/credits/api_calls`;
const strangers = (count) =>
  Array.from({ length: count }, (_, index) => ({ id: `nobody_${index}` }));
// Only every third customer spends, so the others' balances are known in a kept database too.
const isSpender = ({ index }) => index % 3 === 0;
const measuredMs = (site) => scaled(site.run, 2000, 200);

/** Sends each request once, or over and over where `repeat` is set. */
async function throughput(site, port, requests, check, { repeat = false } = {}) {
  let times = [];
  const onAnswer = (body, index, ms) => {
    check(JSON.parse(body), index);
    times.push(ms);
  };
  const send = (ms) =>
    repeat ? sendRepeatedly(port, requests, ms, onAnswer) : sendEach(port, requests, onAnswer);
  if (repeat) {
    await sendEach(port, requests, onAnswer);
    await send(measuredMs(site) / 4);
    times = [];
  }
  const { perSecond } = await send(measuredMs(site));
  return `${formatted(perSecond)} a second, p99 ${formatted(percentile(times, 99), 1)} ms (${formatted(times.length)} requests)`;
}

/** A new process has nobody in its cache. Unknown ids warm up its code and its connections. */
function withColdCache(site, name, work) {
  return serve(site, name, async ({ port }) => {
    const requests = strangers(scaled(site.run, 5000)).map(({ id }) => lookupRequest(id));
    await sendEach(port, requests, (body) =>
      expectEqual("stranger's answer", JSON.parse(body).allowed, false),
    );
    return work(port, site.people.sample(UNCACHED_MAX));
  });
}

export function uncached(site) {
  return withColdCache(site, 'uncached', async (port, members) => {
    const requests = members.map(({ id }) => lookupRequest(id));
    const check = (answer, index) => expectAccess(answer, members[index]);
    say(site, 'lookups that miss the cache', await throughput(site, port, requests, check));
  });
}

/** More customers are asked about than the cache holds, while new ones' events come in. */
export function memory(site) {
  const members = site.people.sample(CROWD);
  const requests = members.map(({ id }) => lookupRequest(id));
  const bodies = newcomers(scaled(site.run, 3000)).bodies();
  return serve(site, 'memory', async ({ port, peakRssMb }) => {
    const ask = () =>
      sendRepeatedly(port, requests, 5 * measuredMs(site), (body, index) =>
        expectAccess(JSON.parse(body), members[index]),
      );
    await ask();
    await Promise.all([ask(), storeAndApply(port, bodies)]);
    say(
      site,
      `lookups over ${formatted(members.length)} customers, beside events`,
      `peak RSS ${formatted(peakRssMb())} MB`,
    );
  });
}

export function past(site) {
  return withColdCache(site, 'past', async (port, members) => {
    const hadPaid = (index) => index % 4 > 0;
    const requests = members.map(({ id, startsAt }, index) => {
      const at = new Date((startsAt + (hadPaid(index) ? 3600 : -DAY)) * 1000).toISOString();
      return get(`/v1/customers/${id}/entitlements/sso?at=${at}`);
    });
    const check = ({ allowed }, index) =>
      expectEqual(`past of ${members[index].id}`, allowed, hadPaid(index));
    say(site, '`at` in the past, first time', await throughput(site, port, requests, check));
    say(site, '`at` in the past, again', await throughput(site, port, requests, check));
  });
}

export function batch(site) {
  return withColdCache(site, 'batch', async (port, members) => {
    await checkBatch(port, strangers(BATCH));
    for (const cache of ['uncached', 'cached']) {
      const times = [];
      const size = Math.min(BATCH, members.length);
      for (let from = 0; from + size <= members.length; from += size) {
        const asked = members.slice(from, from + size);
        const { value, ms } = await timed(() => checkBatch(port, asked));
        asked.forEach((member, place) => expectAccess(value.data[place], member));
        times.push(ms);
      }
      say(site, `batch check of ${formatted(size)}, ${cache}`, spread(times));
    }
  });
}

function spendOne(member) {
  return postRequest(
    `${creditsOf(member)}/spend`,
    KEYS.APP_API_KEY,
    { amount: 1 },
    `Idempotency-Key: ${randomUUID()}`,
  );
}

async function balancesOf(port, members) {
  const balances = [];
  await sendEach(
    port,
    members.map((member) => get(creditsOf(member))),
    (body, index) => (balances[index] = JSON.parse(body).balance),
  );
  return balances;
}

async function spendOnOne(site, port, member) {
  const count = scaled(site.run, 5000, 100);
  await admin(port, `customers/${member.id}/credits/api_calls/adjustments`, {
    amount: count,
    note: 'To be spent by the benchmark.',
  });
  const { balance: before } = await callJson(port, creditsOf(member));
  const seen = new Set();
  const requests = Array.from({ length: count }, () => spendOne(member));
  const figures = await throughput(site, port, requests, ({ balance }) => seen.add(balance));
  expectEqual('count of different balances', seen.size, count);
  expectEqual('balance', await balancesOf(port, [member]), [before - count]);
  return figures;
}

async function spendOnMany(site, port, members) {
  const before = await balancesOf(port, members);
  const turns = Math.ceil(scaled(site.run, 5000) / members.length);
  const requests = Array.from({ length: turns }, () => members.map(spendOne)).flat();
  const figures = await throughput(site, port, requests, () => {});
  expectEqual(
    'balances',
    await balancesOf(port, members),
    before.map((balance) => balance - turns),
  );
  return figures;
}

async function reserveAndSettle(site, port, members) {
  const totalBalance = async () => (await balancesOf(port, members)).reduce((a, b) => a + b);
  const before = await totalBalance();
  const { count, perSecond } = await sendConversations(
    port,
    CONNECTIONS,
    measuredMs(site),
    function* (index) {
      const path = `${creditsOf(members[index % members.length])}/reservations`;
      const key = `Idempotency-Key: ${randomUUID()}`;
      const { id } = JSON.parse(yield postRequest(path, KEYS.APP_API_KEY, { amount: 2 }, key));
      yield postRequest(`/v1/reservations/${id}/settle`, KEYS.APP_API_KEY, { used: 1 });
    },
  );
  expectEqual('sum of the balances', await totalBalance(), before - count);
  return `${formatted(perSecond)} a second`;
}

export function credits(site) {
  const members = site.people.sample(15_000);
  const spenders = members.filter(isSpender);
  const savers = members.filter((member) => !isSpender(member));
  return serve(site, 'credits', async ({ port }) => {
    const requests = savers.map((member) => get(creditsOf(member)));
    const usages = savers.map((member) => get(`${creditsOf(member)}/usage`));
    const check = ({ balance }) => expectEqual('balance', balance, CREDITS);
    for (const [label, work] of Object.entries({
      'credits: balance': () => throughput(site, port, requests, check),
      'credits: spends on many balances': () => spendOnMany(site, port, spenders),
      'credits: spends on one balance': () => spendOnOne(site, port, spenders.at(-1)),
      'credits: reservations, each settled': () => reserveAndSettle(site, port, spenders),
      'credits: usage': () =>
        throughput(site, port, usages, ({ used }) => expectEqual('use', used, 0)),
      'credits: usage of that one balance': () =>
        throughput(
          site,
          port,
          Array(200).fill(get(`${creditsOf(spenders.at(-1))}/usage`)),
          ({ used }) => expectEqual('sign of the use', Math.sign(used), 1),
        ),
    })) {
      await attempt(`${site.name} ${label}`, async () => say(site, label, await work()));
    }
  });
}

/** What an application's own pages ask for. */
export function pages(site) {
  const members = site.people.sample(REGULARS);
  const each = (pathOf) => members.map((member) => get(pathOf(member)));
  const summaryOf = ({ customer }) => Array(200).fill(get(`/v1/customers/${customer}`));
  const isOnPro = ({ plans, balances }) =>
    plans[0].plan === 'pro' && balances.api_calls.balance > 0;
  const trials = Array.from({ length: scaled(site.run, 2000, 200) }, () =>
    postRequest(`/v1/customers/visitor_${randomUUID()}/trial`, KEYS.APP_API_KEY, { plan: 'pro' }),
  );
  return serve(site, 'pages', async ({ port }) => {
    for (const [label, [requests, isRight]] of Object.entries({
      'customer summary': [each(({ id }) => `/v1/customers/${id}`), isOnPro],
      'customer summary, ten years': [summaryOf(site.veteran), isOnPro],
      'customer summary, busy': [summaryOf(site.busy), isOnPro],
      'all entitlements': [
        each(({ id }) => `/v1/customers/${id}/entitlements`),
        ({ features }) => features.sso.allowed,
      ],
      "a checkout's state": [
        each(({ checkout }) => `/v1/checkouts/${checkout}`),
        ({ state }) => state === 'ready',
      ],
      plans: [each(() => '/v1/plans'), ({ data }) => data.length === 2],
      'trials started': [trials, ({ plan }) => plan === 'pro'],
    })) {
      const check = (answer) => expectThat(isRight, answer);
      await attempt(`${site.name} ${label}`, async () =>
        say(site, label, await throughput(site, port, requests, check)),
      );
    }
  });
}

export function ofrep(site) {
  const members = site.people.sample(REGULARS);
  const expectOn = ({ key, value, metadata }, index) => {
    if (key !== 'sso' || value !== true || metadata.reason !== members[index].reason) {
      throw new Error(`The flag ${key} of ${members[index].id} is ${value}, by ${metadata.reason}`);
    }
  };
  return serve(site, 'ofrep', async ({ port }) => {
    const expectAmong = ({ flags }, index) =>
      expectOn(
        flags.find(({ key }) => key === 'sso'),
        index,
      );
    for (const { label, path, check } of [
      { label: 'OFREP, one flag', path: '/sso', check: expectOn },
      { label: 'OFREP, all flags', path: '', check: expectAmong },
    ]) {
      const requests = members.map(({ id }) =>
        postRequest(`/ofrep/v1/evaluate/flags${path}`, KEYS.APP_API_KEY, {
          context: { targetingKey: id },
        }),
      );
      say(site, label, await throughput(site, port, requests, check, { repeat: true }));
    }
  });
}

export function client(site) {
  const members = site.people.sample(REGULARS);
  return serve(site, 'client', async ({ port }) => {
    const ledgerhook = new LedgerhookClient({
      url: `http://127.0.0.1:${port}`,
      apiKey: KEYS.APP_API_KEY,
      whenUnreachable: 'throw',
      timeoutMs: 10_000,
    });
    const checkMany = async () => {
      const answers = await ledgerhook.checkMany(
        members.map(({ id }) => ({ customer: id, feature: 'sso' })),
      );
      members.forEach((member, place) => expectAccess(answers[place], member));
    };
    const check = async (member) => expectAccess(await ledgerhook.check(member.id, 'sso'), member);
    const balance = async ({ id }) =>
      expectEqual('balance', await ledgerhook.balance(id, 'api_calls'), CREDITS);
    const spend = async ({ id }) => {
      const once = { amount: 1, idempotencyKey: randomUUID() };
      expectEqual('spend', (await ledgerhook.spend(id, 'api_calls', once)).spent, true);
    };
    const withCredits = async ({ id }) => {
      const once = { amount: 2, idempotencyKey: randomUUID() };
      const { value } = await ledgerhook.withCredits(id, 'api_calls', once, () => ({
        used: 1,
        value: id,
      }));
      expectEqual("job's value", value, id);
    };
    const customer = async ({ id }) =>
      expectEqual('plan', (await ledgerhook.customer(id)).plans[0].plan, 'pro');
    const askFor = async (ask, asked, callers, ms) => {
      const startedAt = performance.now();
      let count = 0;
      const keepAsking = async () => {
        while (performance.now() - startedAt < ms) await ask(asked[count++ % asked.length]);
      };
      await Promise.all(Array.from({ length: callers }, keepAsking));
      return rate(count, performance.now() - startedAt);
    };
    await checkMany();
    for (const [name, [ask, asked]] of Object.entries({
      check: [check, members],
      balance: [balance, members.filter((member) => !isSpender(member))],
      spend: [spend, members.filter(isSpender)],
      withCredits: [withCredits, members.filter(isSpender)],
      customer: [customer, members],
    })) {
      await askFor(ask, asked, CONNECTIONS, measuredMs(site) / 4);
      for (const callers of [CONNECTIONS, 1]) {
        const figure = await askFor(ask, asked, callers, measuredMs(site) / 2);
        say(site, `typed client, ${name}, ${callers} at a time`, figure);
      }
    }
    const times = [];
    while (times.length < 5) times.push((await timed(checkMany)).ms);
    say(site, `typed client, checkMany of ${formatted(members.length)}`, spread(times));
  });
}

export function guard(site) {
  const requests = site.people.sample(REGULARS).map(({ id }) => get(`/reports/${id}`));
  return serve(site, 'guard', (service) => {
    const env = {
      APP_API_KEY: KEYS.APP_API_KEY,
      LEDGERHOOK_URL: `http://127.0.0.1:${service.port}`,
    };
    const settings = { cwd: site.folder, env, ready: /Listening on \S+:(\d+)\./ };
    return withServer([process.execPath, GUARD_SERVER], settings, async ({ port }) => {
      const refusal = await call(port, '/reports/nobody').catch(({ message }) => message);
      if (!refusal.includes('answered 403'))
        throw new Error(`A stranger was not refused: ${refusal}`);
      const check = ({ served }) => expectEqual('guarded answer', served, true);
      say(site, 'NestJS guard', await throughput(site, port, requests, check, { repeat: true }));
    });
  });
}
