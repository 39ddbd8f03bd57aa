import { relative } from 'node:path';
import type { Settings } from '@ledgerhook/settings';
import type { Service } from '../service.js';
import { columns } from './output.js';

function shortPath(path: string): string {
  const near = relative(process.cwd(), path);
  return near === '' || near.startsWith('..') ? path : near;
}

function forShell(path: string): string {
  return /^[\w./-]+$/.test(path) ? path : `'${path.replaceAll("'", `'\\''`)}'`;
}

function nextSteps({ secretFiles }: Settings, url: string): string[] {
  const appKey = secretFiles.APP_API_KEY
    ? `$(cat ${forShell(shortPath(secretFiles.APP_API_KEY))})`
    : '$APP_API_KEY';
  return [
    '',
    'Next steps',
    "  1. Forward your sandbox's events with Stripe's CLI:",
    `       stripe listen --forward-to ${url}/webhooks/stripe`,
    '     Put the whsec_... that it prints in .env, as STRIPE_WEBHOOK_SECRET, and start again.',
    '  2. Ask what a customer may use:',
    `       curl -H "Authorization: Bearer ${appKey}" ${url}/v1/customers/cus_123/entitlements`,
    '  If the account has customers already, set STRIPE_SECRET_KEY and run: npx ledgerhook init',
    `  The API is described at ${url}/docs`,
  ];
}

/** Says where the secrets are, and never what they are. */
export function greeting(settings: Settings, { url, hasPolicy, isFirstStart }: Service): string {
  const { role, mode, databaseUrl, redisUrl, dataDir, policyFile, stripeKey, secretFiles } =
    settings;
  const rows = [
    ...(role === 'worker' ? [] : [['Console', `${url}/console`]]),
    ['Database', databaseUrl ? 'DATABASE_URL' : `embedded PostgreSQL in ${shortPath(dataDir)}`],
    ['Queue', redisUrl ? 'Redis' : 'PostgreSQL'],
    ['Policy', hasPolicy ? policyFile : `no ${policyFile}, so each Stripe product is one feature`],
    [
      'Stripe API',
      stripeKey ? 'fetched from when events are not enough' : 'not used (no STRIPE_SECRET_KEY)',
    ],
    ...Object.entries(secretFiles).map(([name, path]) => [name, `kept in ${shortPath(path)}`]),
  ];

  return [
    `Ledgerhook${role === 'all' ? '' : ` (${role})`} is listening on ${url}, in ${mode} mode.`,
    ...columns(rows, '  '),
    ...(isFirstStart && role !== 'worker' ? nextSteps(settings, url) : []),
    '',
  ].join('\n');
}
