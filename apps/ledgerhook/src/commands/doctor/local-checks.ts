import { destinationsIn, loadPolicyDocument } from '@ledgerhook/entitlements';
import { Clock, connectionAdvice, Database, errorText } from '@ledgerhook/platform';
import { previewSettings } from '@ledgerhook/settings';
import { adviceOnOtherMode, type DatabaseFacts } from '@ledgerhook/schema';
import { countOverdueEvents, keyIdsInUse, loadInboxStats, PayloadKeys } from '@ledgerhook/webhook';
import { Redis } from 'ioredis';
import { failed, inTime, ok, skipped, warning, type CheckResult } from './check-result.js';
import type { SetUp } from './set-up.js';

const POSTGRES_MAJOR_MIN = 14;
const OVERDUE_MS = 60_000;
const AFTER_MIGRATION = 'This can be checked once the next start has migrated the database.';

export function checkSettings(setUp: SetUp): CheckResult[] {
  const { settings, unset } = previewSettings(setUp.variables);
  const valid = ok(`Valid, for ${settings.mode} mode.`);
  if (!unset.includes('STRIPE_WEBHOOK_SECRET')) return [valid];
  return [
    valid,
    warning(
      "STRIPE_WEBHOOK_SECRET is not set, so Stripe's own deliveries are refused.",
      "Set it to the endpoint's signing secret, or to what `stripe listen --print-secret` prints.",
    ),
  ];
}

/** Null where the settings check has a failure to tell of. */
function validSettings(setUp: SetUp): ReturnType<typeof previewSettings>['settings'] | null {
  try {
    return previewSettings(setUp.variables).settings;
  } catch {
    return null;
  }
}

export async function checkPolicy(setUp: SetUp): Promise<CheckResult[]> {
  const file = setUp.settings('POLICY_FILE').POLICY_FILE;
  const document = setUp.policy();
  if (document) {
    const settings = validSettings(setUp);
    if (settings) destinationsIn(document, settings);
    return [ok(`${file} is valid.`)];
  }
  const database = await setUp.installed();
  if (database && (await inTime(loadPolicyDocument(database)))) {
    return [
      failed(
        `There is no ${file}, and this database has had a policy, so the service will not start.`,
        'Put the file back, or point POLICY_FILE at it.',
      ),
    ];
  }
  return [ok(`There is no ${file}, so each Stripe product is one feature.`)];
}

function faultsOf(facts: DatabaseFacts, mode: string | undefined): CheckResult[] {
  const faults = [
    facts.major < POSTGRES_MAJOR_MIN &&
      failed(`PostgreSQL ${facts.major} is too old.`, `Upgrade to ${POSTGRES_MAJOR_MIN} or later.`),
    facts.encoding !== 'UTF8' &&
      failed(`Its encoding is ${facts.encoding}.`, "Use a database made with ENCODING 'UTF8'."),
    facts.isReadOnly &&
      failed('It takes no writes.', 'Point DATABASE_URL at the primary, as a user who may write.'),
    facts.migrationsToRun > 0 &&
      !facts.mayCreate &&
      failed(
        'This user may not create the tables.',
        'Run CREATE SCHEMA ledgerhook AUTHORIZATION <user>, or give the user that schema.',
      ),
    facts.isOfNewerVersion && failed('A newer Ledgerhook has migrated it.', 'Upgrade this one.'),
    !!mode &&
      !!facts.mode &&
      facts.mode !== mode &&
      failed(
        `It holds ${facts.mode} data, and the settings ask for ${mode} mode.`,
        adviceOnOtherMode(facts.mode),
      ),
    !facts.isDurable &&
      warning(
        'fsync is off, so a power cut can lose events that Stripe was told we have.',
        'Set fsync = on in postgresql.conf.',
      ),
  ];
  return faults.filter((fault) => fault !== false);
}

export async function checkDatabase(setUp: SetUp): Promise<CheckResult[]> {
  const inspected = await setUp.database();
  if (!inspected) return [ok('The embedded PostgreSQL will be made at the first start.')];
  const { facts } = inspected;
  const faults = faultsOf(facts, validSettings(setUp)?.mode);
  if ((await inTime(inspected.database.writeProblem({ probeDisk: true }))) === 'disk_full')
    faults.push(
      failed('Its disk is full, so webhooks get a 503.', 'Make room, or enlarge the disk.'),
    );
  if (faults.length > 0) return faults;
  const next = facts.isInstalled
    ? 'The next start migrates it.'
    : 'The first start makes the tables.';
  return [
    ok(
      `PostgreSQL ${facts.major} answers. ${facts.migrationsToRun > 0 ? next : 'Its tables are up to date.'}`,
    ),
  ];
}

/** A key's id is derived from the key, so one that is listed opens the payloads that bear it. */
export async function checkPayloads(setUp: SetUp): Promise<CheckResult[]> {
  if (!(await setUp.installed())) return [];
  const database = await setUp.migrated();
  if (!database) return [skipped(AFTER_MIGRATION)];
  const inUse = await inTime(keyIdsInUse(database));
  if (inUse.length === 0) return [ok('No stored payload is encrypted.')];
  const settings = validSettings(setUp);
  if (!settings) return [skipped('This needs valid settings.')];
  const { ids } = new PayloadKeys(settings);
  const lacking = inUse.filter((id) => !ids.includes(id));
  if (lacking.length === 0) return [ok('PAYLOAD_ENCRYPTION_KEY opens the stored payloads.')];
  return [
    failed(
      `Stored payloads need keys that PAYLOAD_ENCRYPTION_KEY lacks: ${lacking.join(', ')}.`,
      'Put the earlier keys back, after the current one. GET /v1/admin/data says when each may go.',
    ),
  ];
}

async function checkRedis(url: string): Promise<CheckResult> {
  const redis = new Redis(url, { lazyConnect: true, retryStrategy: () => null });
  // A call only says that the connection is closed; the event says why.
  const refused = new Promise((_resolve, reject) => redis.on('error', reject));
  try {
    await inTime(Promise.race([refused, redis.ping()]));
    return ok('Redis answers.');
  } catch (error) {
    return failed(
      `Redis cannot be used: ${errorText(error)}`,
      'Start it or correct REDIS_URL. With REDIS_URL unset, the queue runs on PostgreSQL.',
    );
  } finally {
    redis.disconnect();
  }
}

async function checkDirectLine(url: string): Promise<CheckResult> {
  try {
    await inTime(Database.connect(url, 1).then((database) => database.close()));
    return ok('DATABASE_DIRECT_URL answers.');
  } catch (error) {
    return failed(
      `DATABASE_DIRECT_URL cannot be used: ${errorText(error)}`,
      connectionAdvice(error) ?? 'Point it at the database of DATABASE_URL, past the pooler.',
    );
  }
}

async function checkBacklog(setUp: SetUp): Promise<CheckResult[]> {
  if (!(await setUp.installed())) return [skipped('There is no inbox to look at.')];
  const database = await setUp.migrated();
  if (!database) return [skipped(AFTER_MIGRATION)];
  const overdue = await inTime(
    countOverdueEvents(database, new Date(new Clock().nowMs() - OVERDUE_MS)),
  );
  const { dead } = await inTime(loadInboxStats(database));
  const results = [
    overdue > 0
      ? failed(
          `Events that have been due for over a minute: ${overdue}.`,
          'Run `ledgerhook serve`, or a process with `--role worker`. If one runs, read its log.',
        )
      : ok('No event is overdue.'),
  ];
  if (dead === 0) return results;
  return [
    ...results,
    warning(
      `Dead events: ${dead}.`,
      'See why at GET /v1/admin/events?state=dead, fix the cause and replay them.',
    ),
  ];
}

export async function checkQueue(setUp: SetUp): Promise<CheckResult[]> {
  const { REDIS_URL: redis, DATABASE_DIRECT_URL: direct } = setUp.settings(
    'REDIS_URL',
    'DATABASE_DIRECT_URL',
  );
  const backend = redis ? checkRedis(redis) : direct ? checkDirectLine(direct) : [];
  return (await Promise.all([backend, checkBacklog(setUp)])).flat();
}
