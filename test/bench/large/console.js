import { admin, call, timed } from '../calls.js';
import { CREDITS } from '../load.js';
import { attempt } from '../outcome.js';
import { formatted } from '../report.js';
import { say, seconds, serve, spread } from './site.js';
import { DEAD_CAUSES } from './stories.js';

const TRIES = 8;
const SLOW_MS = 100;
const WALK_MS_MAX = 2000;

const some = ({ data }) => data.length > 0;
const none = ({ data }) => data.length === 0;
const all = (isRight) => (page) => some(page) && page.data.every(isRight);
const has =
  (id) =>
  ({ data }) =>
    data.some((row) => row.id === id);
const withQuery = (path, query) => `${path}${path.includes('?') ? '&' : '?'}${query}`;

/** The ids of a list's oldest rows, which are the last that its pages reach. */
async function oldestCursors({ database }, column, rows) {
  const found = await database.query(
    `SELECT ${column} + 1 AS cursor FROM ledgerhook.${rows} ORDER BY ${column} LIMIT 200`,
  );
  return found.slice(-TRIES).map(({ cursor }) => cursor);
}

/** For a list whose cursor is no id: the last cursors that paging reaches in a short while. */
async function walkedCursors(port, path) {
  const startedAt = performance.now();
  for (const limit of [200, 1]) {
    const cursors = [];
    do {
      const after = cursors.length > 0 ? `&cursor=${encodeURIComponent(cursors.at(-1))}` : '';
      const { nextCursor } = await admin(port, withQuery(path, `limit=${limit}${after}`));
      if (nextCursor === null) break;
      cursors.push(nextCursor);
    } while (limit > 1 && performance.now() - startedAt < WALK_MS_MAX);
    if (cursors.length > 0) return cursors.slice(-TRIES);
  }
  return [];
}

// A route is a label, and a function from a customer and the try's number to a path and its check.
const fixed = (path, isRight) => [path, () => [path, isRight]];

function searches({ busy }) {
  const exact = (field) => [
    `search, exact ${field}`,
    (member) => [`search?q=${member[field]}`, has(member[field])],
  ];
  const starting = (prefix) => [`search?q=${prefix}`, all(({ id }) => id.startsWith(prefix))];
  return [
    ...['customer', 'subscription', 'invoice', 'event', 'request'].map(exact),
    ['search, exact application id', ({ tenant }) => [`search?q=${tenant}`, has(tenant)]],
    ['search, the busy customer', () => [`search?q=${busy.customer}`, has(busy.customer)]],
    ['search, prefix of a customer', ({ customer }) => starting(customer.slice(0, 7))],
    ['search, prefix of an event', ({ event }) => starting(event.slice(0, 6))],
    [
      'search, shortest prefixes',
      (_, turn) => starting(['c', 'e', 'in_', 'cus_', 'evt_', 'r', 's', 't'][turn]),
    ],
    ...['email', 'name'].map((field) => [
      `search, ${field}`,
      (member) => [`search?q=${encodeURIComponent(member[field])}`, has(member.customer)],
    ]),
    ['search, miss', ({ customer }) => [`search?q=${customer}x`, none]],
  ];
}

function details({ veteran, busy }) {
  const ofCustomer = (name, pick) => {
    const route = (label, toRequest) => [`${label}, ${name}`, (member) => toRequest(pick(member))];
    return [
      route('customers/ID', ({ customer }) => [
        `customers/${customer}`,
        ({ entitlements, credits }) =>
          entitlements.features.sso.allowed && credits[0].balance >= CREDITS / 2,
      ]),
      route('customers/ID/timeline', ({ customer }) => [
        `customers/${customer}/timeline?first=newest&limit=100`,
        some,
      ]),
      route('customers/ID/credits/NAME/entries', ({ customer }) => [
        `customers/${customer}/credits/api_calls/entries`,
        some,
      ]),
      route('customers/ID/credits/NAME/lots', ({ customer }) => [
        `customers/${customer}/credits/api_calls/lots`,
        some,
      ]),
      route('objects/SUBSCRIPTION', ({ subscription }) => [
        `objects/${subscription}`,
        ({ id }) => id === subscription,
      ]),
      route('events?q=CUSTOMER', ({ customer }) => [
        `events?q=${customer}`,
        all(({ customerId }) => customerId === customer),
      ]),
      route('events?q=CUSTOMER&state=dead', ({ customer }) => [
        `events?q=${customer}&state=dead`,
        none,
      ]),
      route('events?q=OBJECT', ({ subscription }) => [
        `events?q=${subscription}`,
        all(({ objectId }) => objectId === subscription),
      ]),
    ];
  };
  return [
    ...ofCustomer('ordinary', (member) => member),
    ...ofCustomer('ten years', () => veteran),
    ...ofCustomer('busy', () => busy),
    [
      'customers/ID, application id',
      ({ tenant }) => [
        `customers/${tenant}`,
        ({ entitlements }) => entitlements.features.sso.allowed,
      ],
    ],
    ['objects/INVOICE', ({ invoice }) => [`objects/${invoice}`, ({ status }) => status === 'paid']],
    ['events?q=EVENT', ({ event }) => [`events?q=${event}`, has(event)]],
    [
      'events?q=REQUEST',
      ({ request }) => [`events?q=${request}`, all(({ requestId }) => requestId === request)],
    ],
    ['events?q=, miss', ({ event }) => [`events?q=${event}x`, none]],
    [
      'events/ID',
      ({ event }) => [`events/${event}`, ({ id, state }) => id === event && state === 'processed'],
    ],
    [
      'events/ID/payload',
      ({ event }) => [`events/${event}/payload`, ({ payload }) => payload.id === event],
    ],
    [
      'stripe-operations?customer=, none',
      ({ customer }) => [`stripe-operations?customer=${customer}`, none],
    ],
    [
      'audit?customer=',
      ({ audited }) => [`audit?customer=${audited}`, all(({ customer }) => customer === audited)],
    ],
    [
      'reconciliations/ID',
      (_, turn) => [`reconciliations/${1 + turn * 40}`, ({ id }) => id === 1 + turn * 40],
    ],
    [
      'differences?reconciliation=',
      (_, turn) => [
        `differences?reconciliation=${1 + turn * 40}`,
        all(({ reconciliationId }) => reconciliationId === 1 + turn * 40),
      ],
    ],
    [
      'differences?reconciliation=&state=open',
      (_, turn) => [
        `differences?reconciliation=${1 + turn * 40}&state=open`,
        ({ data }) => data.every(({ state }) => state === 'open'),
      ],
    ],
  ];
}

function customerLists() {
  const holds = (reason) => all(({ plans }) => plans.some((plan) => plan.reason === reason));
  return [
    fixed('customers?plan=pro', some),
    fixed('customers?reason=grace', holds('grace')),
    fixed('customers?plan=pro&reason=disputed', none),
    ['customers?q=ID', ({ id }) => [`customers?q=${id}`, has(id)]],
    ['customers?q=EMAIL', ({ id, email }) => [`customers?q=${email}`, has(id)]],
  ];
}

function overviews({ dead }) {
  const total = (groups) => groups.reduce((sum, { count }) => sum + count, 0);
  const hasRows = (reply) =>
    Object.values(reply).some((value) => Array.isArray(value) && value.length > 0);
  return [
    fixed('status', ({ inbox }) => inbox.dead === dead),
    fixed('installation', ({ plans }) => plans.length === 2),
    fixed('stripe-actions', (reply) => Object.keys(reply).length > 0),
    ...['1h', '24h', '7d', '30d'].map((range) => fixed(`activity?range=${range}`, hasRows)),
    fixed('refusals?range=7d', ({ data }) => Array.isArray(data)),
    fixed(
      'dead-letters',
      ({ events, deliveries }) =>
        events.length === DEAD_CAUSES && total(events) === dead && total(deliveries) > 0,
    ),
    [
      'events/replay, dry run',
      () => ['events/replay', ({ count }) => count === dead, { dryRun: true }],
    ],
    fixed('setup', ({ event }) => event),
    fixed('data', ({ erasure }) => erasure.pending === 0),
    fixed('events/types', ({ data }) => data.includes('invoice.paid')),
    fixed(
      'events?type=invoice.payment_failed',
      all(({ type }) => type === 'invoice.payment_failed'),
    ),
    fixed('events?type=payout.paid', none),
    fixed(
      'events?outcome=stale',
      all(({ outcome }) => outcome === 'stale'),
    ),
    fixed('events?outcome=refused', none),
    fixed('events?to=2020-01-01T00:00:00Z', none),
    fixed('audit?action=erase', none),
    fixed('audit?operator=nobody', none),
    fixed('bank-statements', some),
    fixed('events?state=pending', none),
    fixed('deliveries?state=pending', none),
    fixed('payouts?bankMatch=awaiting', ({ data }) =>
      data.every(({ bankMatch }) => bankMatch === 'awaiting'),
    ),
  ];
}

/** Each is a path, the check of a page, and a function that gives deep cursors. */
function lists(site, port) {
  const byId = (path, rows, column = 'id', isRight = some) => [
    path,
    isRight,
    () => oldestCursors(site, column, rows),
  ];
  const byState = (path, table, states, column = 'id') => [
    byId(path, table, column),
    ...states.map((state) =>
      byId(
        `${path}?state=${state}`,
        `${table} WHERE state = '${state}'`,
        column,
        all((row) => row.state === state),
      ),
    ),
  ];
  const walked = (path, isRight = some) => [path, isRight, () => walkedCursors(port, path)];
  return [
    ...byState('events', 'inbox', ['processed', 'ignored', 'dead'], 'seq'),
    ...byState('deliveries', 'deliveries', ['delivered', 'dead']),
    ...byState('differences', 'differences', ['open', 'repaired', 'dismissed']),
    byId('audit', 'audit_log'),
    byId('reconciliations', 'reconciliations'),
    walked('customers'),
    walked('alerts'),
    walked('lapses'),
    walked('payouts'),
    ...['matched', 'missing', 'ambiguous'].map((match) =>
      walked(
        `payouts?bankMatch=${match}`,
        all(({ bankMatch }) => bankMatch === match),
      ),
    ),
    walked('unmatched-deposits'),
    walked(`customers/${site.busy.customer}/timeline?first=newest`),
  ];
}

function customersToTry({ people }) {
  const audited = people.sample(2000);
  const anywhere = (length) => Math.floor(Math.random() * length);
  const pick = (isFit) => {
    const member = people.member(anywhere(people.size));
    return isFit(member) ? member : pick(isFit);
  };
  return Array.from({ length: TRIES }, () => ({
    ...pick(({ request }) => request),
    tenant: pick(({ kind }) => kind === 'tenant').id,
    audited: audited[anywhere(audited.length)].id,
  }));
}

async function timeRoutes(site, { port }) {
  const slow = [];
  const time = (label, toRequest, parse = JSON.parse) =>
    attempt(`console: ${label}`, async () => {
      const times = [];
      for (const [turn, member] of customersToTry(site).entries()) {
        const [route, isRight, json] = toRequest(member, turn);
        const path = route.startsWith('/') ? route : `/v1/admin/${route}`;
        const { value, ms } = await timed(() => call(port, path, json && JSON.stringify(json)));
        if (!isRight(parse(value))) throw new Error(`${path} answered ${value.slice(0, 400)}`);
        times.push(ms);
      }
      const isSlow = Math.max(...times) > SLOW_MS;
      if (isSlow) slow.push(label);
      say(site, label, spread(times) + (isSlow ? `  OVER ${SLOW_MS} ms` : ''));
    });

  // Opens the connections, so that the first route does not pay for them.
  await Promise.all(Array.from({ length: 10 }, () => admin(port, 'status')));
  for (const [label, toRequest] of [
    ...searches(site),
    ...details(site),
    ...customerLists(),
    ...overviews(site),
  ]) {
    await time(label, toRequest);
  }
  for (const [path, isRight, deepCursors] of lists(site, port)) {
    const label = path.replace(site.busy.customer, 'BUSY');
    await time(label, () => [path, isRight]);
    await attempt(`console: ${label}, deep page`, async () => {
      const cursors = (await deepCursors()).map(encodeURIComponent);
      if (cursors.length === 0) throw new Error('The list has no second page');
      await time(`${label}, deep page`, (_, turn) => [
        withQuery(path, `cursor=${cursors[turn % cursors.length]}`),
        isRight,
      ]);
    });
  }
  for (const list of ['payouts', 'differences']) {
    await time(...fixed(`${list}?format=csv`, (csv) => csv.split('\n').length > 100), String);
  }
  await attempt('console: customers?format=csv', async () => {
    const { value, ms } = await timed(() => call(port, '/v1/admin/customers?format=csv'));
    const rows = value.split('\n').length - 2;
    if (rows < site.people.size) throw new Error(`It has only ${rows} rows`);
    say(site, `customers?format=csv, ${formatted(rows)} rows`, seconds(ms));
  });
  await time(
    ...fixed('/metrics', (text) =>
      text.includes(`ledgerhook_inbox_events{state="dead"} ${site.dead}\n`),
    ),
    String,
  );
  console.log(
    `console: over ${SLOW_MS} ms at worst, of ${TRIES} tries: ${slow.join('; ') || 'none'}`,
  );
}

export const consoleRoutes = (site) =>
  serve(site, 'console', (service) => timeRoutes(site, service));
