// The API and the workers as processes of their own, each time in an empty database.
import { until } from '../interruption.js';
import { inbox, measurable } from '../ledgerhook.js';
import { EVENTS_PER_CHECKOUT } from '../load.js';
import { measure } from '../measure.js';
import { expectEqual } from '../outcome.js';
import { formatted } from '../report.js';
import { chunksOf } from './fill.js';
import { compareSides, WEBHOOK_FIGURES } from './same-work.js';
import {
  checkEveryone,
  countOf,
  newcomers,
  PATIENTLY,
  rate,
  say,
  scaled,
  seconds,
  serve,
  store,
} from './site.js';

const HOURS_EVENTS = 140_000;

function withApi(base, part, work) {
  return base.postgres.withNewDatabase((database) => {
    const site = { ...base, database, name: 'empty' };
    return serve(site, `${part}-api`, (api) => work(site, api), { role: 'api' });
  });
}

function withWorkers(site, part, count, work, workers = []) {
  if (workers.length === count) return work(workers);
  const next = (worker) => withWorkers(site, part, count, work, [...workers, worker]);
  return serve(site, `${part}-worker`, next, { role: 'worker' });
}

export function backlog(base) {
  return withApi(base, 'backlog', async (site, api) => {
    const people = newcomers(Math.round(scaled(site, HOURS_EVENTS, 900) / EVENTS_PER_CHECKOUT));
    let events = 0;
    for (const bodies of chunksOf(people)) {
      await store(api.port, bodies);
      events += bodies.length;
    }
    expectEqual('backlog', await inbox(api.port), { pending: events, dead: 0 });
    say(
      site,
      `backlog: ${formatted(events)} events stored`,
      `the API's peak RSS ${formatted(api.peakRssMb())} MB`,
    );

    const startedAt = performance.now();
    await withWorkers(site, 'backlog', 1, async ([worker]) => {
      for (const percent of [25, 50, 75, 100]) {
        let rss;
        const isReached = async () => {
          // Throws if the worker has died.
          rss = worker.rssMb();
          return (await inbox(api.port)).pending <= events * (1 - percent / 100);
        };
        await until(`${percent}% is applied`, isReached, { ...PATIENTLY, pollMs: 500 });
        say(
          site,
          `backlog: ${percent}% applied`,
          `after ${seconds(performance.now() - startedAt)}, the worker's RSS ${formatted(rss)} MB`,
        );
      }
      const ms = performance.now() - startedAt;
      expectEqual(
        'count of processed events',
        await countOf(site, `inbox WHERE state = 'processed'`),
        events,
      );
      await checkEveryone(api.port, people, site);
      say(
        site,
        'backlog: the worker, with its start-up',
        `${rate(events, ms)}, peak RSS ${formatted(worker.peakRssMb())} MB`,
      );
    });
  });
}

function mainLoad(base, count, load) {
  return withApi(base, 'workers', (site, api) => {
    const run = (_, work) =>
      withWorkers(site, 'workers', count, async (workers) =>
        work(await measurable([api, ...workers], load, site.database)),
      );
    return measure({ run }, { load, database: site.database });
  });
}

export function workers(base) {
  console.log('workers: peak RSS is the sum of all the processes');
  const sides = [
    ['one worker', (load) => mainLoad(base, 1, load)],
    ['two workers', (load) => mainLoad(base, 2, load)],
  ];
  return compareSides(base, 'workers', sides, WEBHOOK_FIGURES);
}
