import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { APP_KEY, type Api } from '../support/api.js';
import { outboxHolds, sendingTo, startDestination, write } from '../support/destination.js';
import { perTest } from '../support/ledgerhook.js';
import { migratedDatabase } from '../support/migrated-database.js';
import { reconcile } from '../support/reconcile.js';
import { edited, HOUR, newAccount, START, subscribed } from '../support/stripe.js';
import { until } from '../support/wait.js';

const { start, beside, line, serve, own } = perTest();

const shipped = (name: string) =>
  readFileSync(new URL(`../../monitoring/${name}`, import.meta.url), 'utf8');

/** Each series, without the prefix, and its value. */
async function scrape(api: Api) {
  const text: string = await api.call('/metrics', { key: APP_KEY });
  const samples = [...text.matchAll(/^ledgerhook_(\S+) (\S+)$/gm)];
  return Object.fromEntries(samples.map(([, series, value]) => [series!, Number(value)]));
}

function shows(api: Api, expected: Record<string, number>) {
  return until(`the metrics show ${JSON.stringify(expected)}`, async () => {
    const all = await scrape(api);
    return Object.entries(expected).every(([series, value]) => all[series] === value) && all;
  });
}

test('either key may scrape, on a worker too, and nobody else', async () => {
  const worker = await start({ role: 'worker' });
  const { status, headers } = await worker.request('/metrics');
  expect([status, headers.get('content-type')]).toEqual([
    200,
    'text/plain; version=0.0.4; charset=utf-8',
  ]);
  expect(await scrape(worker)).toMatchObject({ database_up: 1 });
  expect((await worker.request('/metrics', { key: null })).status).toBe(401);
});

test('every metric, label and value that the rules and the dashboard name is exposed from the start', async () => {
  const series = Object.keys(await scrape(await start()));
  const queries: string[] = [
    ...parse(shipped('alerts.yml')).groups[0].rules.map(({ expr }) => expr),
    ...JSON.parse(shipped('dashboard.json')).panels.flatMap(({ targets }) =>
      targets.map(({ expr }) => expr),
    ),
  ];
  const wanted = queries.flatMap((query) =>
    [...query.matchAll(/ledgerhook_(\w+)(\{.*?\})?/g)].flatMap(([, name, selector = '']) => [
      `^${name}($|\\{)`,
      ...[...selector.matchAll(/(\w+)[=!~]+"(.*?)"/g)]
        .filter(([, label]) => label !== 'job')
        .flatMap(([, label, values]) =>
          values!.split('|').map((value) => `^${name}\\{${label}="${value}"`),
        ),
      ...[...query.matchAll(/by \((.*?)\)/g)]
        .flatMap(([, labels]) => labels!.split(', '))
        .filter((label) => label !== 'job')
        .map((label) => `^${name}\\{${label}=`),
    ]),
  );
  expect(wanted.length).toBeGreaterThan(60);
  expect(wanted.filter((pattern) => !series.some((one) => new RegExp(pattern).test(one)))).toEqual(
    [],
  );
});

test('the docs list just the metrics that there are', async () => {
  const text: string = await (await start()).call('/metrics');
  const docs = readFileSync(new URL('../../docs/reference/monitoring.md', import.meta.url), 'utf8');
  const names = (source: string, pattern: RegExp) =>
    [...source.matchAll(pattern)].map(([, name]) => name!).sort();
  expect(names(docs, /^\| `(\w+)[^|]*\| (?:counter|gauge|histogram) /gm)).toEqual(
    names(text, /^# TYPE ledgerhook_(\w+)/gm),
  );
});

test('an API counts what it takes, a worker what it applies, and both show the queue', async () => {
  const api = await start({ now: START + 100, role: 'api' });
  const { activated, customer } = subscribed();
  for (const event of [activated, activated, edited(activated, { status: null })])
    await api.accept(event);
  await api.post(activated, 'wrong');
  api.clock.advance(HOUR);
  const waiting = await shows(api, {
    'webhooks_total{result="new"}': 2,
    'webhooks_total{result="duplicate"}': 1,
    'webhooks_refused_total{cause="bad_signature"}': 1,
    'event_delivery_lag_seconds_bucket{le="60"}': 0,
    'event_delivery_lag_seconds_bucket{le="300"}': 2,
    'inbox_events{state="pending"}': 2,
  });
  expect(waiting.inbox_oldest_pending_age_seconds).toBeCloseTo(HOUR, -2);

  const worker = await beside(api, { role: 'worker' });
  await shows(worker, {
    'webhooks_total{result="new"}': 0,
    'event_attempts_total{result="processed"}': 1,
    'event_attempts_total{result="dead"}': 1,
    'event_apply_lag_seconds_bucket{le="300"}': 0,
    event_apply_lag_seconds_count: 1,
    'inbox_events{state="dead"}': 1,
    inbox_oldest_pending_age_seconds: 0,
  });

  const cache = await until('a lookup is served from the cache', async () => {
    await api.check(customer, 'sso');
    const all = await scrape(api);
    return all['cache_reads_total{result="hit"}']! > 0 && all;
  });
  expect(cache['cache_reads_total{result="miss"}']).toBeGreaterThan(0);
});

test('an event that fails again and again shows', async () => {
  const ledgerhook = await start({ now: START });
  await ledgerhook.sql('ALTER TABLE ledgerhook.outbox_events ADD CONSTRAINT poison CHECK (false)');
  await ledgerhook.accept(subscribed().activated);
  const all = await shows(ledgerhook, { inbox_failing_events: 1 });
  expect(all['event_attempts_total{result="retry"}']).toBeGreaterThanOrEqual(2);
});

test('unknown types are named up to a limit, and only where they look like types', async () => {
  const ledgerhook = await start({ now: START });
  const { activated } = subscribed();
  const types = [
    '__proto__',
    'a."b"\nc',
    ...Array.from({ length: 60 }, (_, n) => `thing.happened_${n}`),
  ];
  for (const type of types)
    await ledgerhook.accept(edited(activated, { object: 'thing' }, { type }));
  const all = await shows(ledgerhook, {
    'events_ignored_total{reason="unused_type"}': 62,
    'events_unused_type_total{type="thing.happened_0"}': 1,
    'events_unused_type_total{type="other"}': 12,
  });
  expect(Object.keys(all).filter((series) => series.startsWith('events_unused'))).toHaveLength(51);
});

test('the outbox shows its calls and what it still owes', async () => {
  const app = own(await startDestination(({ data }) => (data.id === 'in_1' ? 204 : 500)), (one) =>
    one.close(),
  );
  const ledgerhook = await start(sendingTo(app));
  await write(ledgerhook, ['in_1', 'in_2']);
  await outboxHolds(ledgerhook, 1);
  await until(
    'a failure is counted',
    async () => (await scrape(ledgerhook))['outbox_attempts_total{result="failed"}'],
  );
  const all = await shows(ledgerhook, {
    'outbox_attempts_total{result="delivered"}': 1,
    'outbox_deliveries{state="pending"}': 1,
  });
  expect(all.outbox_oldest_pending_age_seconds).toBeGreaterThan(0);
});

test("Stripe's calls and the last good reconciliation show", async () => {
  const stripe = await serve(newAccount());
  const ledgerhook = await start({ now: START, stripe: stripe.url });
  expect(await scrape(ledgerhook)).toMatchObject({
    reconciliation_last_success_timestamp_seconds: 0,
  });
  const { calls, finishedAt } = await reconcile(ledgerhook);
  await ledgerhook.request('/v1/checkouts/cs_nowhere/sync', { method: 'POST' });
  await shows(ledgerhook, {
    reconciliation_last_success_timestamp_seconds: Date.parse(finishedAt) / 1000,
    'stripe_calls_total{result="ok"}': calls,
    'stripe_calls_total{result="refused"}': 1,
    stripe_call_seconds_count: calls + 1,
  });
});

test.each(['cut', 'freeze'] as const)(
  'a scrape answers, with no stale figure, when the line to the database is %s',
  async (fault) => {
    const database = await line(await migratedDatabase());
    const ledgerhook = await start({ env: { DATABASE_URL: database.url } });
    await ledgerhook.post('{}', null);
    await shows(ledgerhook, { database_up: 1 });
    database[fault]();
    const all = await shows(ledgerhook, {
      database_up: 0,
      'webhooks_refused_total{cause="missing_signature"}': 1,
    });
    expect(Object.keys(all)).not.toContain('open_differences');
    database.mend();
    await shows(ledgerhook, { database_up: 1, open_differences: 0 });
  },
);
