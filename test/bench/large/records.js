// What years of operation leave behind, written by SQL since no webhook brings it.
import { call } from '../calls.js';
import { scaled } from './site.js';
import { DAY } from './stories.js';

const RUNS = 365;
const FIRST_PAYOUT_MINOR = 1_000_000;

const CUSTOMER = `($2::text[])[1 + n % cardinality($2::text[])]`;
const AT = `now() - interval '5 days' * (1 - n::float / $1)`;
const SERIES = 'generate_series(1, $1::integer) n';

const DELIVERIES = `
  WITH destination AS (
    INSERT INTO ledgerhook.destinations (url_digest, redacted_url, secret_env)
    VALUES ('seeded', 'http://127.0.0.1', 'APP_WEBHOOK_SECRET') RETURNING id
  ), message AS (
    INSERT INTO ledgerhook.outbox_events (key, type, data, created_at)
    SELECT 'seeded:' || md5(n::text), 'invoice.paid', json_build_object('id', 'in_' || md5(n::text),
      'customer', 'cus_' || left(md5(n::text), 14), 'amount', 5000, 'currency', 'usd'), ${AT}
    FROM ${SERIES} RETURNING id, created_at, CASE WHEN id % 100 = 0 THEN 500 + id / 100 % 4 END AS failure
  )
  INSERT INTO ledgerhook.deliveries (message_id, destination_id, state, reason, attempts, finished_at)
  SELECT message.id, destination.id, CASE WHEN failure IS NULL THEN 'delivered' ELSE 'dead' END, 'HTTP ' || failure,
    jsonb_build_array(jsonb_build_object('at', created_at, 'status', coalesce(failure, 200), 'error', 'HTTP ' || failure)),
    created_at
  FROM message, destination`;

const RECONCILIATIONS = `
  INSERT INTO ledgerhook.reconciliations (scope, dry_run, state, requested_at, finished_at, not_before)
  SELECT 'recent', false, 'completed', at, at, at
  FROM (SELECT now() - interval '1 day' * ($1 - n) AS at FROM ${SERIES}) runs`;

const DIFFERENCES = `
  INSERT INTO ledgerhook.differences (kind, object_id, local, provider, detail, reconciliation_id, state, opened_at, closed_at)
  SELECT 'missing_at_stripe', 'sub_' || md5(n::text), '{"status":"active"}', '{"status":"canceled"}',
    'The two copies differ.', 1 + (n - 1) * ${RUNS} / $1,
    CASE n % 20 WHEN 0 THEN 'open' WHEN 1 THEN 'dismissed' ELSE 'repaired' END, ${AT},
    CASE WHEN n % 20 > 0 THEN now() END
  FROM ${SERIES}`;

const ALERTS = `
  INSERT INTO ledgerhook.alerts (kind, subject, customer, message, raised_at, resolved_at, told)
  SELECT 'dispute_open', 'dp_' || md5(n::text), ${CUSTOMER}, 'A payment is disputed.', ${AT},
    CASE WHEN n % 20 > 0 THEN now() END, CASE WHEN n % 20 > 0 THEN 'resolved' ELSE 'raised' END
  FROM ${SERIES}`;

const AUDIT_ENTRIES = `
  INSERT INTO ledgerhook.audit_log (at, operator, action, subject, customer, note, detail)
  SELECT ${AT}, 'admin', 'replay_event', 'evt_' || md5(n::text), ${CUSTOMER}, 'Asked for by support.', '{}'
  FROM ${SERIES}`;

const PAYOUTS = `
  INSERT INTO ledgerhook.payouts (id, account, status, amount, currency, created, arrival_date, automatic, itemisation, totals)
  SELECT 'po_' || md5(n::text), '', 'paid', amount, 'usd', at - ${2 * DAY}, (to_timestamp(at) AT TIME ZONE 'UTC')::date,
    true, 'itemised', json_build_object('gross', amount, 'fees', 0, 'refunds', 0, 'disputes', 0, 'other', 0, 'net', amount)
  FROM (SELECT n, ${FIRST_PAYOUT_MINOR} + n AS amount, $2::bigint - n * ${DAY} AS at FROM ${SERIES} ORDER BY n DESC) payouts`;

const payoutCount = (site) => scaled(site, 3650, 100);

export function statementLine({ filledAt }, daysAgo, amountMinor, text) {
  const day = new Date((filledAt - daysAgo * DAY) * 1000).toISOString().slice(0, 10);
  return `${day},${(amountMinor / 100).toFixed(2)},${text}`;
}

/** A line for each daily payout. Of each 50, one has two that fit, and one came short. */
export function payoutLines(site) {
  const lines = [];
  let matched = 0;
  for (let n = 1; n <= payoutCount(site); n++) {
    const amount = n % 50 === 20 ? n : FIRST_PAYOUT_MINOR + n;
    lines.push(statementLine(site, n, amount, `STRIPE TRANSFER ${n}`));
    if (n % 50 === 30) lines.push(statementLine(site, n, amount, `STRIPE PAYOUT ${n}`));
    else if (n % 50 !== 20) matched++;
  }
  return { lines, matched };
}

export const csvOf = (lines) => Buffer.from(['Date,Amount,Description', ...lines, ''].join('\n'));

export async function uploadStatement(port, file, query = '') {
  const path = `/v1/admin/bank-statements?currency=usd${query}`;
  return JSON.parse(await call(port, path, file, { 'content-type': 'application/octet-stream' }));
}

export async function seedRecords(site) {
  const { database, people } = site;
  const customers = people.sample(2000).map(({ id }) => id);
  await database.query(DELIVERIES, [scaled(site, 330_000, 400)]);
  await database.query(RECONCILIATIONS, [RUNS]);
  await database.query(DIFFERENCES, [scaled(site, 20_000, RUNS)]);
  await database.query(ALERTS, [scaled(site, 10_000, 400), customers]);
  await database.query(AUDIT_ENTRIES, [scaled(site, 50_000, 2 * customers.length), customers]);
  await database.query(PAYOUTS, [payoutCount(site), site.filledAt]);
}
