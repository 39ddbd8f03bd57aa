import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { withServer } from './child.js';
import { CONNECTIONS, sendConversations, sendEach } from './client.js';
import { untilApplied, withLedgerhook } from './ledgerhook.js';
import { checkouts, PRICE } from './load.js';
import { attempt, expectEqual } from './outcome.js';
import { aligned, formatted, machine } from './report.js';
import { KEYS, webhookRequest } from './requests.js';
import { median } from './statistics.js';

const BALANCES = 1500;
const CREDITS = 1_000_000_000;
const WARM_UP_MS = 1000;
// Enough for the compiler to have finished, and for each balance to have been used.
const WARM_UP_SPENDS_MIN = 20_000;
const MEASURED_MS = 2500;
const BASELINE = fileURLToPath(new URL('spend-baseline-server.js', import.meta.url));
const POLICY = `plans: { pro: { stripe: [${PRICE}], credits: { ai: ${CREDITS} } } }`;

let serial = 0;

function post(path, body, key) {
  const idempotency = key ? `Idempotency-Key: ${key}\r\n` : '';
  return (
    `POST ${path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer ${KEYS.APP_API_KEY}\r\n` +
    `Content-Type: application/json\r\nContent-Length: ${body.length}\r\n${idempotency}\r\n${body}`
  );
}

// Keys are scattered, as an application's UUIDs would be.
const newKey = () => `job-${Math.imul(++serial, 0x9e_37_79_b1) >>> 0}`;

function* spend(customer) {
  yield post(`/v1/customers/${customer}/credits/ai/spend`, '{"amount":1}', newKey());
}

function* reserveAndSettle(customer) {
  const path = `/v1/customers/${customer}/credits/ai/reservations`;
  const reply = yield post(path, '{"amount":5,"ttlSeconds":60}', newKey());
  yield post(`/v1/reservations/${JSON.parse(reply).id}/settle`, '{"used":1}');
}

/** Each conversation uses one credit. `charged` gives how many the database has taken in all. */
async function measureSide(service, database, customers, charged, hasReservations) {
  let total = 0;
  async function measure(conversation, among, connections) {
    const run = async (ms) => {
      const result = await sendConversations(service.port, connections, ms, (index) =>
        conversation(among[index % among.length]),
      );
      total += result.count;
      return result;
    };
    do await run(WARM_UP_MS);
    while (total < WARM_UP_SPENDS_MIN);
    const before = service.cpuMs() + database.cpuMs();
    const { count, perSecond, p50Ms } = await run(MEASURED_MS);
    const cpuMs = service.cpuMs() + database.cpuMs() - before;
    return { perSecond, p50Ms, cpuMicros: (cpuMs * 1000) / count };
  }

  const many = await measure(spend, customers, CONNECTIONS);
  const one = await measure(spend, customers.slice(0, 1), CONNECTIONS);
  const lone = await measure(spend, customers, 1);
  const jobs = hasReservations ? await measure(reserveAndSettle, customers, CONNECTIONS) : {};
  expectEqual('number of credits charged', await charged(), total);
  return {
    many: many.perSecond,
    one: one.perSecond,
    loneMs: lone.p50Ms,
    jobs: jobs.perSecond,
    manyCpu: many.cpuMicros,
    oneCpu: one.cpuMicros,
    loneCpu: lone.cpuMicros,
    jobsCpu: jobs.cpuMicros,
  };
}

const chargedIn = (database, table, column) => async () =>
  Number(
    (await database.query(`SELECT sum(${CREDITS} - ${column}) AS charged FROM ${table}`))[0]
      .charged,
  );

function ledgerhook({ database, folder, profile, round }, { bodies }, customers) {
  const name = `spends-round-${round}`;
  return withLedgerhook({ database, folder, profile, name, policy: POLICY }, async (service) => {
    await sendEach(service.port, bodies.map(webhookRequest));
    await untilApplied(service.port);
    await database.query('VACUUM ANALYZE');
    const charged = chargedIn(database, 'ledgerhook.credit_lots', 'remaining');
    return measureSide(service, database, customers, charged, true);
  });
}

async function baseline({ database, folder }, _load, customers) {
  await database.query(`
    CREATE TABLE balances (customer text COLLATE "C" PRIMARY KEY, balance bigint NOT NULL CHECK (balance >= 0));
    CREATE TABLE spends (customer text COLLATE "C", key text COLLATE "C", amount bigint NOT NULL, PRIMARY KEY (customer, key))`);
  await database.query(`INSERT INTO balances SELECT unnest($1::text[]), ${CREDITS}`, [customers]);
  await database.query('VACUUM ANALYZE balances');
  return withServer(
    [process.execPath, BASELINE],
    { cwd: folder, env: { DATABASE_URL: database.url }, ready: /Listening on (\d+)\./ },
    (service) =>
      measureSide(service, database, customers, chargedIn(database, 'balances', 'balance'), false),
  );
}

const FIGURES = [
  [`spends a second, ${formatted(BALANCES)} balances`, 'many', 0],
  ['spends a second, one balance', 'one', 0],
  ['a lone spend p50, ms', 'loneMs', 2],
  ['reservations settled a second', 'jobs', 0],
  ['CPU µs a spend, many balances', 'manyCpu', 0],
  ['CPU µs a spend, one balance', 'oneCpu', 0],
  ['CPU µs a lone spend', 'loneCpu', 0],
  ['CPU µs a reservation with its settlement', 'jobsCpu', 0],
];

function report(rounds, postgres) {
  const middle = (valueOf, digits) =>
    formatted(median(rounds.map(valueOf).filter(Number.isFinite)), digits);
  const rows = FIGURES.map(([label, figure, digits]) => [
    label,
    middle((round) => round.ledgerhook?.[figure], digits),
    middle((round) => round.baseline?.[figure], digits),
    middle((round) => round.ledgerhook?.[figure] / round.baseline?.[figure], 2),
  ]);
  const inSpends = middle((round) => round.ledgerhook?.many / round.ledgerhook?.jobs, 2);
  return [
    '',
    `${machine()}, ${postgres}, ${CONNECTIONS} connections`,
    rounds.length === 1 ? 'One round' : `Medians of ${rounds.length} rounds`,
    '',
    ...aligned([['', 'Ledgerhook', 'hand-written', 'ratio'], ...rows]),
    '',
    `A reservation with its settlement takes as long as ${inSpends} spends.`,
    "Each ratio is taken within a round. CPU time is the service's and PostgreSQL's together.",
  ].join('\n');
}

export async function compareSpends({ rounds, profile }, postgres, scratch) {
  const load = checkouts(BALANCES);
  const customers = load.members.map(({ customer }) => customer);
  const results = [];
  for (let round = 1; round <= rounds; round++) {
    const result = {};
    for (const side of round % 2 === 1 ? [ledgerhook, baseline] : [baseline, ledgerhook]) {
      const folder = mkdtempSync(join(scratch, 'spends-'));
      result[side.name] = await attempt(`Spends, round ${round}, ${side.name}`, () =>
        postgres.withNewDatabase((database) =>
          side({ database, folder, profile, round }, load, customers),
        ),
      );
    }
    results.push(result);
  }
  console.log(report(results, await postgres.describe()));
}
