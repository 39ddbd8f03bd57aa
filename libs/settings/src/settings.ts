import { randomBytes } from 'node:crypto';
import { resolve } from 'node:path';
import { keptSecret } from '@ledgerhook/embedded-postgres';
import { StartupError, errorText } from '@ledgerhook/platform/local';
import { checkEnvironment, commaList, type Environment, type Variables } from './environment.js';
import {
  KEY_SETTINGS,
  operatorKeysOf,
  sharedKeyProblem,
  type OperatorKey,
} from './operator-keys.js';
import { stripeAccountsOf, type StripeAccounts } from './stripe-accounts.js';

export type Mode = 'test' | 'live';
export type Role = 'all' | 'api' | 'worker';

export const GENERATED = {
  STRIPE_WEBHOOK_SECRET: { file: 'webhook-secret', prefix: 'whsec_' },
  APP_API_KEY: { file: 'app-api-key', prefix: 'lh_app_' },
  ADMIN_API_KEY: { file: 'admin-api-key', prefix: 'lh_admin_' },
};
export type SecretName = keyof typeof GENERATED;

export class Settings {
  readonly port: number;
  readonly host: string;
  readonly databaseUrl: string | null;
  /** Past a pooler, for the queue and the broadcast where they run on PostgreSQL. */
  readonly databaseDirectUrl: string | null;
  readonly databasePoolSize: number;
  readonly redisUrl: string | null;
  readonly dataDir: string;
  readonly postgresBin: string | null;
  readonly policyFile: string;
  readonly mode: Mode;
  readonly webhookSecrets: string[];
  readonly stripeKey: string | null;
  readonly stripeApiBase: URL | null;
  readonly connectedAccounts: ReadonlySet<string>;
  readonly stripeAccounts: StripeAccounts;
  readonly appKeys: string[];
  /** The keys of every role. The first is an admin's. */
  readonly operatorKeys: OperatorKey[];
  readonly stripeCallsPerSecond: number;
  readonly reconciliation: { cron: string; timeZone: string } | null;
  /** The first encrypts; null stands for storing payloads as they came. */
  readonly payloadKeys: (Buffer | null)[];
  readonly payloadRetentionDays: number | null;
  readonly eventRetentionDays: number | null;
  readonly logLevel: string;
  /** Where each secret that was not set is kept. */
  readonly secretFiles: Partial<Record<SecretName, string>> = {};
  readonly #variables: Variables;

  constructor(
    variables: Variables,
    readonly role: Role = 'all',
  ) {
    const environment = checkEnvironment(variables);
    this.#variables = variables;
    this.port = Number(environment.PORT);
    this.host = environment.HOST;
    this.databaseUrl = environment.DATABASE_URL ?? null;
    this.databaseDirectUrl = environment.DATABASE_DIRECT_URL ?? null;
    this.databasePoolSize = Number(environment.DATABASE_POOL_SIZE);
    this.redisUrl = environment.REDIS_URL ?? null;
    this.dataDir = resolve(environment.DATA_DIR);
    this.postgresBin = environment.POSTGRES_BIN ?? null;
    this.policyFile = environment.POLICY_FILE;
    this.stripeKey = environment.STRIPE_SECRET_KEY ?? null;
    this.stripeApiBase = environment.STRIPE_API_BASE ? new URL(environment.STRIPE_API_BASE) : null;
    this.stripeAccounts = stripeAccountsOf(environment);
    this.connectedAccounts = new Set(this.stripeAccounts.connected);
    this.stripeCallsPerSecond = Number(environment.STRIPE_CALLS_PER_SECOND);
    const { RECONCILE_CRON: cron, RECONCILE_TIMEZONE: timeZone } = environment;
    this.reconciliation = cron === 'off' ? null : { cron, timeZone };
    this.payloadKeys = commaList(environment.PAYLOAD_ENCRYPTION_KEY ?? 'none').map((key) =>
      key.toLowerCase() === 'none' ? null : Buffer.from(key, 'hex'),
    );
    const days = (text: string): number | null => (text === 'off' ? null : Number(text));
    this.payloadRetentionDays = days(environment.PAYLOAD_RETENTION_DAYS);
    this.eventRetentionDays = days(environment.EVENT_RETENTION_DAYS);
    this.logLevel = environment.LOG_LEVEL;

    const problems = conflicts(environment, role);
    if (problems.length > 0) throw new StartupError(problems.join('\n'));
    this.mode = (keyMode(environment) ?? environment.STRIPE_MODE ?? 'test') as Mode;
    this.webhookSecrets = this.secrets(environment, 'STRIPE_WEBHOOK_SECRET');
    this.appKeys = this.secrets(environment, 'APP_API_KEY');
    this.operatorKeys = [
      ...operatorKeysOf('admin', this.secrets(environment, 'ADMIN_API_KEY')),
      ...(['finance', 'support', 'viewer'] as const).flatMap((name) => {
        const list = environment[KEY_SETTINGS[name]];
        return list ? operatorKeysOf(name, commaList(list)) : [];
      }),
    ];
    const sharedKey = sharedKeyProblem(this.appKeys, this.operatorKeys);
    if (sharedKey) throw new StartupError(sharedKey);
  }

  /** The secrets in a variable that the policy file names; null where it is unset or empty. */
  namedSecrets(name: string): string[] | null {
    const value = this.#variables[name];
    return typeof value === 'string' && value.trim() !== '' ? commaList(value) : null;
  }

  private secrets(environment: Environment, name: SecretName): string[] {
    const given = environment[name];
    if (given !== undefined) return commaList(given);
    const { file, prefix } = GENERATED[name];
    try {
      const kept = keptSecret(this.dataDir, file, () => prefix + randomBytes(24).toString('hex'));
      this.secretFiles[name] = kept.path;
      return [kept.value];
    } catch (error) {
      throw new StartupError(errorText(error));
    }
  }
}

function keyMode({ STRIPE_SECRET_KEY }: Environment): string | undefined {
  return STRIPE_SECRET_KEY?.match(/_(live|test)_/)?.[1];
}

function conflicts(environment: Environment, role: Role): string[] {
  const problems: string[] = [];
  const mode = keyMode(environment);
  if (mode && environment.STRIPE_MODE && mode !== environment.STRIPE_MODE) {
    problems.push('STRIPE_MODE and STRIPE_SECRET_KEY are of different modes.');
  }
  if (stripeAccountsOf(environment).reachable.length === 0) {
    problems.push(
      "An organisation's STRIPE_SECRET_KEY needs STRIPE_ACCOUNT_ID or STRIPE_CONNECTED_ACCOUNTS.",
    );
  }
  if (environment.DATABASE_URL === undefined) {
    if (environment.DATABASE_DIRECT_URL) problems.push('DATABASE_DIRECT_URL needs DATABASE_URL.');
    if (role !== 'all') {
      problems.push(`--role ${role} needs DATABASE_URL: the embedded database serves one process.`);
    }
    return problems;
  }
  if (!mode && !environment.STRIPE_MODE) {
    problems.push('STRIPE_MODE or STRIPE_SECRET_KEY must be set when DATABASE_URL is.');
  }
  for (const name of Object.keys(GENERATED) as SecretName[]) {
    if (environment[name] === undefined) problems.push(`${name} must be set when DATABASE_URL is.`);
  }
  return problems;
}
