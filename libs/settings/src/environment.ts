import { IsIn, IsOptional, IsPort, Matches, ValidateBy, validateSync } from 'class-validator';
import { CronExpressionParser } from 'cron-parser';
import { parse } from 'dotenv';
import { StartupError, readTextFile } from '@ledgerhook/platform/local';

export type Variables = Record<string, string | undefined>;

const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'];
const API_KEY = /^[\x21-\x7e]{24,}$/;
const API_KEY_RULE = 'keys of 24 characters or more, without spaces';

export function commaList(value: string): string[] {
  return value.split(',').map((part) => part.trim());
}

function succeeds(work: () => unknown): boolean {
  try {
    work();
    return true;
  } catch {
    return false;
  }
}

function Satisfies(message: string, validate: (value: string) => boolean): PropertyDecorator {
  return ValidateBy({ name: 'satisfies', validator: { validate } }, { message });
}

function IsCommaList(pattern: RegExp, what: string): PropertyDecorator {
  return Satisfies(
    `must hold one or more ${what}, with commas between them and none empty`,
    (list) => commaList(list).every((part) => pattern.test(part)),
  );
}

function IsUrlLike(example: string, ...protocols: string[]): PropertyDecorator {
  return Satisfies(
    `must be a URL such as ${example}`,
    (url) => URL.canParse(url) && protocols.includes(new URL(url).protocol),
  );
}

/** The variables as they are typed. No message here may quote a value: most are secrets. */
export class Environment {
  @IsPort({ message: 'must be a port number, from 0 to 65535' })
  PORT = '3000';

  @Matches(/^[\w.:-]+$/, { message: 'must be an address or a host name, such as 0.0.0.0' })
  HOST = '127.0.0.1';

  @IsOptional()
  @IsUrlLike('postgres://user:password@host:5432/name', 'postgres:', 'postgresql:')
  DATABASE_URL: string | undefined = undefined;

  @IsOptional()
  @IsUrlLike('postgres://user:password@host:5432/name', 'postgres:', 'postgresql:')
  DATABASE_DIRECT_URL: string | undefined = undefined;

  @Matches(/^([2-9]|[1-9]\d{1,2})$/, { message: 'must be a whole number, from 2 to 999' })
  DATABASE_POOL_SIZE = '10';

  @IsOptional()
  @IsUrlLike('redis://host:6379', 'redis:', 'rediss:')
  REDIS_URL: string | undefined = undefined;

  DATA_DIR = '.ledgerhook';

  POSTGRES_BIN: string | undefined = undefined;

  POLICY_FILE = 'ledgerhook.yaml';

  @IsOptional()
  @IsCommaList(/^\S+$/, 'signing secrets (whsec_...)')
  STRIPE_WEBHOOK_SECRET: string | undefined = undefined;

  @IsOptional()
  @Matches(/^[rs]k_(org_)?(live|test)_[\x21-\x7e]+$/, {
    message: 'must be a restricted or secret key: rk_test_, rk_live_, sk_test_ or sk_live_...',
  })
  STRIPE_SECRET_KEY: string | undefined = undefined;

  @IsOptional()
  @IsIn(['test', 'live'], { message: 'must be test or live' })
  STRIPE_MODE: string | undefined = undefined;

  @IsOptional()
  @Matches(/^acct_\w+$/, { message: 'must be an account id (acct_...)' })
  STRIPE_ACCOUNT_ID: string | undefined = undefined;

  @IsOptional()
  @IsCommaList(/^acct_\w+(\/acct_\w+)*$/, 'account ids (acct_...)')
  STRIPE_CONNECTED_ACCOUNTS: string | undefined = undefined;

  @IsOptional()
  @Satisfies(
    'must be a URL with no path, such as http://127.0.0.1:12111',
    (url) => URL.canParse(url) && /^https?:\/\/[^/@?#]+\/?$/.test(url),
  )
  STRIPE_API_BASE: string | undefined = undefined;

  @IsOptional()
  @IsCommaList(API_KEY, API_KEY_RULE)
  APP_API_KEY: string | undefined = undefined;

  @IsOptional()
  @IsCommaList(API_KEY, API_KEY_RULE)
  ADMIN_API_KEY: string | undefined = undefined;

  @IsOptional()
  @IsCommaList(API_KEY, API_KEY_RULE)
  FINANCE_API_KEY: string | undefined = undefined;

  @IsOptional()
  @IsCommaList(API_KEY, API_KEY_RULE)
  SUPPORT_API_KEY: string | undefined = undefined;

  @IsOptional()
  @IsCommaList(API_KEY, API_KEY_RULE)
  VIEWER_API_KEY: string | undefined = undefined;

  @Matches(/^[1-9]\d{0,4}$/, { message: 'must be a whole number, 1 or more' })
  STRIPE_CALLS_PER_SECOND = '15';

  @Satisfies(
    'must be a cron expression such as "0 3 * * *", or off',
    (cron) => cron === 'off' || succeeds(() => CronExpressionParser.parse(cron).prev()),
  )
  RECONCILE_CRON = '0 3 * * *';

  @Satisfies('must be a time zone such as Europe/Berlin', (timeZone) =>
    succeeds(() => new Intl.DateTimeFormat('en', { timeZone })),
  )
  RECONCILE_TIMEZONE = 'UTC';

  @IsOptional()
  @IsCommaList(/^([\da-f]{64}|none)$/i, 'keys of 64 hex digits (openssl rand -hex 32), or none')
  PAYLOAD_ENCRYPTION_KEY: string | undefined = undefined;

  @Matches(/^([1-9]\d{0,4}|off)$/, { message: 'must be a whole number of days, 1 or more, or off' })
  PAYLOAD_RETENTION_DAYS = 'off';

  // Stripe lists and resends events for 30 days, and one that we had forgotten would look missed.
  @Matches(/^([4-9]\d|[1-9]\d{2,4}|off)$/, {
    message: 'must be a whole number of days, 40 or more, or off',
  })
  EVENT_RETENTION_DAYS = 'off';

  @IsIn(LOG_LEVELS, { message: `must be one of ${LOG_LEVELS.join(', ')}` })
  LOG_LEVEL = 'info';
}

// An empty secret is a template that was not filled in; generating one would hide that.
const NEVER_EMPTY = new Set([
  'STRIPE_WEBHOOK_SECRET',
  'APP_API_KEY',
  'ADMIN_API_KEY',
  'PAYLOAD_ENCRYPTION_KEY',
]);

/** The process's variables, over those of `.env` in the working folder. */
export function processVariables(): Variables {
  // Node's own parseEnv loses the setting after a line of spaces or an indented comment.
  return { ...parse(readTextFile('.env') ?? ''), ...process.env };
}

export function checkEnvironment(variables: Variables): Environment {
  const environment = new Environment();
  for (const name of Object.keys(environment) as (keyof Environment)[]) {
    const value = variables[name]?.trim();
    if (value !== undefined && (value !== '' || NEVER_EMPTY.has(name))) environment[name] = value;
  }
  const problems = validateSync(environment).map(
    ({ property, constraints = {} }) => `${property} ${Object.values(constraints).join('; ')}.`,
  );
  if (problems.length > 0) throw new StartupError(problems.join('\n'));
  return environment;
}
