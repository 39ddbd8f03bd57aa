import { readPolicyFile } from '@ledgerhook/entitlements';
import { Database } from '@ledgerhook/platform';
import {
  checkEnvironment,
  STRIPE_ACCOUNT_SETTINGS,
  stripeAccountsOf,
  type StripeAccounts,
  type Environment,
  type Variables,
} from '@ledgerhook/settings';
import { inspectDatabase, type DatabaseFacts } from '@ledgerhook/schema';
import { localDatabase } from '../local-service.js';
import { StripeInspector } from '@ledgerhook/stripe';
import { inTime, Unchecked } from './check-result.js';

// The embedded server may have to be started, and to recover from a crash.
const EMBEDDED_START_SECONDS = 20;

export interface InspectedDatabase {
  database: Database;
  facts: DatabaseFacts;
}

/** What the checks look at. Each part needs only its own settings, so a bad one stops no other check. */
export class SetUp {
  private inspected: Promise<InspectedDatabase | null> | undefined;
  private readonly closers: (() => Promise<void>)[] = [];

  constructor(readonly variables: Variables) {}

  settings<Name extends keyof Environment>(...names: Name[]): Pick<Environment, Name> {
    const isValid = (name: Name): boolean => {
      try {
        return !!checkEnvironment({ [name]: this.variables[name] });
      } catch {
        return false;
      }
    };
    const bad = names.filter((name) => !isValid(name));
    if (bad.length > 0) throw new Unchecked(`This needs a valid ${bad.join(' and ')}.`);
    return checkEnvironment(Object.fromEntries(names.map((name) => [name, this.variables[name]])));
  }

  policy(): ReturnType<typeof readPolicyFile> {
    return readPolicyFile(this.settings('POLICY_FILE').POLICY_FILE);
  }

  stripeAccounts(): StripeAccounts {
    return stripeAccountsOf(this.settings(...STRIPE_ACCOUNT_SETTINGS));
  }

  /** Null without a key. */
  stripe(): StripeInspector | null {
    const { STRIPE_SECRET_KEY: key, STRIPE_API_BASE: base } = this.settings(
      'STRIPE_SECRET_KEY',
      'STRIPE_API_BASE',
    );
    if (!key) return null;
    return new StripeInspector(key, base ? new URL(base) : null, this.stripeAccounts());
  }

  /** Null where it would be embedded and is not made yet. */
  database(): Promise<InspectedDatabase | null> {
    return (this.inspected ??= this.connect());
  }

  /** Null where there are no tables to ask, for whatever cause. */
  async installed(): Promise<Database | null> {
    const inspected = await this.database().catch(() => null);
    return inspected?.facts.isInstalled ? inspected.database : null;
  }

  /** Null as well while migrations are pending, since this version's queries need its own tables. */
  async migrated(): Promise<Database | null> {
    const inspected = await this.database().catch(() => null);
    return inspected?.facts.isInstalled && inspected.facts.migrationsToRun === 0
      ? inspected.database
      : null;
  }

  async close(): Promise<void> {
    for (const close of this.closers.reverse()) await close().catch(() => {});
  }

  private async connect(): Promise<InspectedDatabase | null> {
    const place = this.settings('DATABASE_URL', 'DATA_DIR', 'POSTGRES_BIN');
    const { DATABASE_URL, DATA_DIR, POSTGRES_BIN } = place;
    const server = await inTime(
      localDatabase({ DATABASE_URL, DATA_DIR, POSTGRES_BIN }),
      EMBEDDED_START_SECONDS,
    );
    if (!server) return null;
    this.closers.push(() => inTime(server.stop()));
    const database = await inTime(Database.connect(server.url, 4));
    this.closers.push(() => inTime(database.close(), 1));
    return { database, facts: await inTime(inspectDatabase(database)) };
  }
}
