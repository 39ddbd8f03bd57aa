import { randomUUID } from 'node:crypto';
import { admin, deliver, lookUp, timed } from '../calls.js';
import { until } from '../interruption.js';
import { measurable, untilApplied } from '../ledgerhook.js';
import { checkouts, nowSeconds } from '../load.js';
import { measure } from '../measure.js';
import { attempt, expectEqual } from '../outcome.js';
import { formatted, summary } from '../report.js';
import { median } from '../statistics.js';
import { say, scaled, serve, spread, storeAndApply } from './site.js';
import { DAY, subscriber, TEN_YEARS } from './stories.js';

const CHANGES = 50;
const WARM_UP_CHANGES = 10;

/**
 * Gives two sides the main benchmark's load in turn, and prints the ratios of the second to the
 * first. A side is a name and a function of the load.
 */
export async function compareSides(site, part, sides, figures) {
  const rounds = [];
  for (let round = 1; round <= site.rounds; round++) {
    const load = checkouts(scaled(site, 2000), randomUUID());
    const results = new Map();
    for (const [name, run] of round % 2 === 1 ? sides : sides.toReversed()) {
      const label = `${part}: round ${round}, ${name}`;
      await attempt(label, async () => {
        results.set(name, await run(load));
        console.log(`${label}: ${summary(results.get(name))}`);
      });
    }
    if (results.size === sides.length) rounds.push(sides.map(([name]) => results.get(name)));
  }
  for (const [label, figure] of figures) {
    const ratios = rounds.map(([first, second]) => second[figure] / first[figure]);
    const each = ratios.map((ratio) => formatted(ratio, 2)).join(', ');
    console.log(
      `${part}: ${label}, ${sides[1][0]} / ${sides[0][0]}: ${formatted(median(ratios), 2)} (${each})`,
    );
  }
}

export const WEBHOOK_FIGURES = [
  ['events a second', 'eventsPerSecond'],
  ['webhook answer p99', 'p99Ms'],
];

function mainLoad(site, load) {
  const run = (_, work) =>
    serve(site, 'same-work', async (service) =>
      work(await measurable([service], load, site.database)),
    );
  return measure({ run }, { load, database: site.database, withLookups: true });
}

async function changeSeats(port, { customer, setSeats }, seats) {
  const body = setSeats(seats);
  const { id } = JSON.parse(body);
  const event = await timed(async () => {
    await deliver(port, body);
    const isDone = async () => (await admin(port, `events/${id}`)).state !== 'pending';
    await until(`${id} is applied`, isDone, { pollMs: 1, waitMs: 30_000 });
  });
  // The status route returns only once the change has dropped the customer from the cache.
  await untilApplied(port);
  const lookup = await timed(() => lookUp(port, customer, 'seats'));
  expectEqual(`seats of ${customer}`, lookup.value.limit, seats);
  return { 'an event': event.ms, 'an uncached lookup': lookup.ms };
}

/** Both are made for this run, so that it does not depend on what earlier runs did to them. */
async function longHistory(site, { port }) {
  const customers = [DAY, TEN_YEARS].map((age) =>
    subscriber(randomUUID(), nowSeconds() - 3600, age),
  );
  await storeAndApply(
    port,
    customers.flatMap(({ history }) => history),
  );
  const times = [[], []];
  for (let change = 0; change < WARM_UP_CHANGES + scaled(site, CHANGES, 5); change++) {
    for (const side of change % 2 === 0 ? [0, 1] : [1, 0]) {
      const result = await changeSeats(port, customers[side], change + 2);
      if (change >= WARM_UP_CHANGES) times[side].push(result);
    }
  }
  for (const work of Object.keys(times[0][0])) {
    const [young, old] = times.map((results) => results.map((result) => result[work]));
    say(site, `same-work: ${work}, new customer`, spread(young));
    say(
      site,
      `same-work: ${work}, ten-year customer`,
      `${spread(old)}; ${formatted(median(old) / median(young), 2)} of the new one's`,
    );
  }
}

export async function sameWork(site) {
  const onEmpty = (load) =>
    site.postgres.withNewDatabase((database) =>
      mainLoad({ ...site, database, name: 'empty' }, load),
    );
  await compareSides(
    site,
    'same-work',
    [
      ['empty', onEmpty],
      ['large', (load) => mainLoad(site, load)],
    ],
    [...WEBHOOK_FIGURES, ['lookups a second', 'one feature']],
  );
  await serve(site, 'ten-years', (service) => longHistory(site, service));
}
