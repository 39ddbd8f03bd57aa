// A lib may import only those after it.
const LAYERS = [
  'monitoring',
  'reporting',
  'privacy',
  'stripe-actions',
  'bank',
  'reconciliation',
  'webhook',
  'billing',
  'credits',
  'entitlements',
  'customers',
  'alerts',
  'outbox',
  'stripe',
  'auth',
  'schema',
  'settings',
  'platform',
  'embedded-postgres',
];
const PURE = [
  '^apps/ledgerhook/src/commands/init/(draft|policy-text)\\.ts$',
  '^libs/outbox/src/delivery/(circuit-breaker|reply)\\.ts$',
  '^libs/alerts/src/(digest|kinds|slack)\\.ts$',
  '^libs/bank/src/(matching/(match|coverage|evidence|payout-differences)|statements/(overlap|replay|corrections)|payouts/totals|reports/(report|month))\\.ts$',
  '^libs/bank/src/reading/(?!read-in-thread)',
  '^libs/billing/src/(order|coverage|earnings)/',
  '^libs/billing/src/schedules/(outlook|price-fetches)\\.ts$',
  '^libs/entitlements/src/(access/(trials|custom-limits)|trials/eligibility|policy/catalog)\\.ts$',
  '^libs/reporting/src/summary/held-plans\\.ts$',
  '^libs/credits/src/balance/(?!accounts\\.)',
  '^libs/credits/src/earnings/(?!earnings\\.)',
  '^libs/credits/src/ledger/(entry|lot)\\.ts$',
  '^libs/customers/src/(owner|ids)\\.ts$',
  '^libs/entitlements/src/access/(phases|windows|rules|owed-units|passes|strangers|lookup-keys|next-sources|derive|source|decide|ending|extensions|losses)\\.ts$',
  '^libs/entitlements/src/lookup/(answers|change-log|access-timeline|feature-cursor|limit|replaced-plans|customer-view)\\.ts$',
  '^libs/entitlements/src/(deploys/succession|downtime/silent-loss|policy/gifts)\\.ts$',
  '^libs/monitoring/src/(conditions|stats|silence)\\.ts$',
  '^libs/reconciliation/src/(plan|progress)\\.ts$',
  '^libs/reporting/src/customers/(billed|diagnosis)\\.ts$',
  '^libs/stripe-actions/src/(outcomes|ownership)\\.ts$',
];
const CONSOLE = '^apps/console/';
const SPEC = '\\.spec\\.ts$';

const libs = (...names) => `^libs/(${names.join('|')})/`;
const packages = (...names) => `(^|/)node_modules/(${names.join('|')})/`;
const forbid = (name, from, to) => ({ name, severity: 'error', from, to });

module.exports = {
  forbidden: [
    ...LAYERS.slice(1).map((lib, index) =>
      forbid(
        `${lib}-imports-no-higher-lib`,
        { path: libs(lib) },
        { path: libs(...LAYERS.slice(0, index + 1)) },
      ),
    ),
    forbid(
      'stripe-imports-only-settings-and-platform',
      { path: libs('stripe'), pathNot: SPEC },
      { path: '^libs/', pathNot: libs('stripe', 'settings', 'platform') },
    ),
    forbid(
      'lower-libs-know-no-stripe',
      { path: libs('credits', 'entitlements', 'alerts', 'outbox') },
      { path: libs('stripe') },
    ),
    forbid(
      'sdk-only-in-stripe-lib',
      { path: '^(apps|libs)/', pathNot: [libs('stripe', 'sandbox'), SPEC] },
      { path: packages('stripe') },
    ),
    // The sandbox's payloads are checked against the SDK's types.
    forbid(
      'sandbox-takes-only-types-from-the-sdk',
      { path: libs('sandbox'), pathNot: SPEC },
      { path: packages('stripe'), dependencyTypesNot: ['type-only'] },
    ),
    forbid(
      'sandbox-and-client-stand-alone',
      { path: libs('sandbox', 'client'), pathNot: SPEC },
      { path: '^libs/', pathNot: ['^libs/$1/', libs('testing')] },
    ),
    forbid(
      'libs-take-only-types-from-testing',
      { path: '^libs/', pathNot: [libs('testing'), SPEC] },
      { path: libs('testing'), dependencyTypesNot: ['type-only'] },
    ),
    // It runs inside the application's test runner.
    forbid(
      'testing-loads-only-the-client',
      { path: libs('testing'), pathNot: SPEC },
      { pathNot: libs('testing', 'client'), dependencyTypesNot: ['core'] },
    ),
    forbid(
      'serve-reaches-no-movable-clock',
      { path: '^apps/ledgerhook/src/commands/serve\\.ts$' },
      {
        path: ['^apps/ledgerhook/src/commands/(sandbox|demo)/', libs('sandbox', 'testing')],
        reachable: true,
      },
    ),
    forbid(
      'client-loads-only-standardwebhooks',
      { path: '^libs/client/src/', pathNot: ['^libs/client/src/nestjs/', SPEC] },
      { pathNot: ['^libs/client/src/[^/]+$', packages('standardwebhooks')] },
    ),
    forbid(
      'guard-loads-only-nestjs-common',
      { path: '^libs/client/src/nestjs/', pathNot: SPEC },
      { pathNot: [libs('client'), packages('@nestjs/common')] },
    ),
    forbid(
      'no-lib-imports-sandbox',
      { path: '^libs/', pathNot: [libs('sandbox'), SPEC] },
      { path: libs('sandbox') },
    ),
    forbid(
      'libs-only-through-index',
      { path: '^((?:apps|libs)/[^/]+)/', pathNot: CONSOLE },
      {
        path: '^libs/',
        pathNot: ['^$1/', '^libs/[^/]+/src/(index|local)\\.ts$'],
      },
    ),
    // The rest of a lib would bring the server into the browser.
    forbid(
      'console-takes-only-types-money-and-roles',
      { path: CONSOLE },
      {
        path: '^libs/',
        pathNot: '^libs/(stripe/src/money|auth/src/roles)\\.ts$',
        dependencyTypesNot: ['type-only'],
      },
    ),
    forbid('no-lib-imports-an-app', { path: '^libs/' }, { path: '^apps/' }),
    forbid(
      'decisions-stay-pure',
      { path: PURE, pathNot: SPEC },
      {
        path: [packages('@nestjs', 'typeorm', 'pg'), '\\.store\\.ts$'],
        dependencyTypesNot: ['type-only'],
      },
    ),
    forbid(
      'source-imports-only-listed-packages',
      { path: '^(apps|libs)/', pathNot: [SPEC, CONSOLE] },
      // The cruiser also marks a listed package as unlisted if `peerDependenciesMeta` names it.
      {
        dependencyTypes: ['npm-no-pkg', 'npm-unknown'],
        dependencyTypesNot: ['npm-dev', 'npm-peer'],
      },
    ),
    forbid(
      'source-imports-no-test',
      { path: '^(apps|libs)/', pathNot: SPEC },
      { path: ['^test/', SPEC] },
    ),
    forbid('no-cycles', {}, { circular: true }),
    // An import that does not resolve would slip past every rule above.
    forbid('every-import-resolves', {}, { couldNotResolve: true }),
  ],
  options: {
    exclude: { path: '^libs/client/(dist/|build\\.js$)' },
    doNotFollow: { path: ['node_modules', '^test/'] },
    tsConfig: { fileName: 'tsconfig.json' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: {
      exportsFields: ['exports'],
      conditionNames: ['import', 'require', 'node', 'default'],
    },
  },
};
