import { findOpenAlerts } from '@ledgerhook/alerts';
import { ONE_TIME_PRICES, Policy } from '@ledgerhook/entitlements';
import { errorText, groupBy } from '@ledgerhook/platform';
import {
  EVENTS_ALSO_USED,
  EVENTS_FOR_ACCESS,
  StripeRefusal,
  type WebhookEndpoint,
} from '@ledgerhook/stripe';
import { failed, inTime, ok, skipped, some, warning, type CheckResult } from './check-result.js';
import { creditHints } from './credit-hints.js';
import type { SetUp } from './set-up.js';

const WEBHOOK_PATH = '/webhooks/stripe';
// With the other calls, this stays under a sandbox's 25 a second.
const ACCOUNTS_TRIED = 3;

export async function checkKey(setUp: SetUp): Promise<CheckResult[]> {
  const stripe = setUp.stripe();
  if (!stripe) {
    return [
      warning(
        'STRIPE_SECRET_KEY is not set. Webhooks work, but nothing is reconciled or fetched from Stripe.',
        "Make a restricted key with read access in Stripe's Dashboard; docs/reference/settings.md lists what it needs.",
      ),
    ];
  }
  const accounts = setUp.stripeAccounts().connected.slice(0, ACCOUNTS_TRIED);
  const [unreadable, readsSchedules, cancels, refunds, reached] = await inTime(
    Promise.all([
      stripe.unreadable(),
      stripe.readsSchedules(),
      stripe.mayWrite('cancel'),
      stripe.mayWrite('refund'),
      Promise.all(accounts.map((account) => stripe.reaches(account))),
    ]),
  );
  const unreached = accounts.filter((_account, index) => !reached[index]);
  const state = (isOn: boolean): string => (isOn ? 'on' : 'off');
  const results = [
    unreadable.length === 0
      ? ok('It may read all that Ledgerhook needs.')
      : failed(
          `It may not read ${some(unreadable)}.`,
          "Give it read access to these in Stripe's Dashboard, under API keys.",
        ),
    !readsSchedules &&
      warning(
        'It may not read subscription schedules, so a scheduled change whose webhook is lost does not show.',
        "Give it read access to subscription schedules in Stripe's Dashboard, under API keys.",
      ),
    unreached.length > 0 &&
      failed(
        `It may not read the connected account ${some(unreached)}.`,
        'Give the key its Connect permissions, or correct STRIPE_CONNECTED_ACCOUNTS.',
      ),
    ok(`Cancelling is ${state(cancels)}, and refunding is ${state(refunds)}.`),
    // An organisation's key starts with `sk_` however few permissions it has.
    setUp.settings('STRIPE_SECRET_KEY').STRIPE_SECRET_KEY!.match(/^sk_(?!org_)/) !== null &&
      warning(
        'It is a secret key, which may do anything in the account.',
        'Use a restricted key (rk_...).',
      ),
  ];
  return results.filter((result) => result !== false);
}

/** The key's own check tells of a bad key or an outage, so neither fails a second check. */
function unlisted(what: string, permission: string, error: unknown): CheckResult {
  return error instanceof StripeRefusal && error.status === 403
    ? skipped(
        `The key may not list ${what}.`,
        `To check them, give it read access to ${permission}.`,
      )
    : skipped(`Stripe did not list ${what}. ${errorText(error)}`);
}

/**
 * Endpoints with the same address are judged together, since a change of API version leaves two. Only
 * the host is shown, because the rest of a URL can hold a secret.
 */
function judgeAddress(endpoints: WebhookEndpoint[]): CheckResult[] {
  const name = `${some(endpoints.map(({ id }) => id))} at ${new URL(endpoints[0]!.url).host}`;
  const events = new Set(endpoints.flatMap((endpoint) => endpoint.events));
  const lacking = (types: string[]): string[] =>
    events.has('*') ? [] : types.filter((type) => !events.has(type));
  const [needed, used] = [lacking(EVENTS_FOR_ACCESS), lacking(EVENTS_ALSO_USED)];
  const fix = "Add them to the endpoint in Stripe's Dashboard, then run `ledgerhook reconcile`.";
  const results = [
    ...(needed.length > 0
      ? [failed(`${name} lacks events that decide access: ${needed.join(', ')}.`, fix)]
      : []),
    ...(used.length > 0
      ? [warning(`${name} lacks events that Ledgerhook uses: ${used.join(', ')}.`, fix)]
      : []),
  ];
  return results.length > 0 ? results : [ok(`${name} sends every event that Ledgerhook uses.`)];
}

function judgeEndpoints(all: WebhookEndpoint[]): CheckResult[] {
  const ours = all.filter(
    ({ url }) => URL.canParse(url) && new URL(url).pathname.endsWith(WEBHOOK_PATH),
  );
  if (ours.length === 0) {
    return [
      warning(
        `No endpoint at Stripe has a URL that ends in ${WEBHOOK_PATH}.`,
        "Add one in Stripe's Dashboard, unless events come by `stripe listen`, as thin events or through a proxy with another path.",
      ),
    ];
  }
  const enabled = ours.filter((endpoint) => endpoint.enabled);
  if (enabled.length === 0) {
    return [
      failed(
        `The endpoint ${some(ours.map(({ id }) => id))} is disabled.`,
        "Enable it in Stripe's Dashboard, then run `ledgerhook reconcile`: Stripe does not send what was missed.",
      ),
    ];
  }
  const addresses = groupBy(enabled, ({ url }) => new URL(url).origin + new URL(url).pathname);
  return [...addresses.values()].flatMap(judgeAddress);
}

export async function checkWebhooks(setUp: SetUp): Promise<CheckResult[]> {
  const stripe = setUp.stripe();
  if (!stripe) return [skipped('Listing the endpoints needs STRIPE_SECRET_KEY.')];
  return inTime(stripe.endpoints()).then(judgeEndpoints, (error: unknown) => [
    unlisted('the endpoints', 'Webhook Endpoints', error),
  ]);
}

const NAME_THEM =
  'Name each under `stripe:` in a plan (one with no features will do), and restart the service.';

async function pricesPaidFor(setUp: SetUp): Promise<CheckResult[]> {
  const database = await setUp.migrated();
  if (!database) return [];
  const alerts = await inTime(findOpenAlerts(database, ['unmapped_price']));
  const subjects = alerts.map(({ subject }) => subject).sort();
  if (subjects.length === 0) return [ok('Every price that a customer has paid for has a plan.')];
  const recurring = subjects.filter((subject) => subject !== ONE_TIME_PRICES);
  return [
    recurring.length > 0 &&
      failed(`Customers have paid for prices that give nothing: ${some(recurring)}.`, NAME_THEM),
    subjects.includes(ONE_TIME_PRICES) &&
      warning(
        'Customers have paid for one-time prices that no plan names. The unmapped_price alert shows one.',
        'If they are fees or ad hoc invoice items, resolve the alert. Otherwise name them in a plan.',
      ),
  ].filter((result) => result !== false);
}

async function pricesOnSale(setUp: SetUp, policy: Policy): Promise<CheckResult[]> {
  const stripe = setUp.stripe();
  if (!stripe)
    return [
      skipped('Listing the prices on sale needs STRIPE_SECRET_KEY.'),
      ...creditHints(policy, null),
    ];
  return inTime(stripe.activePrices()).then(
    (prices) => {
      const unnamed = prices.filter((price) => !policy.planFor(price)).map(({ price }) => price);
      const named =
        unnamed.length === 0
          ? ok('Every active price at Stripe has a plan.')
          : warning(`No plan names these active prices: ${some(unnamed.sort())}.`, NAME_THEM);
      return [named, ...creditHints(policy, prices)];
    },
    (error: unknown) => [unlisted('the prices', 'Prices', error), ...creditHints(policy, null)],
  );
}

export async function checkPrices(setUp: SetUp): Promise<CheckResult[]> {
  let document: ReturnType<SetUp['policy']>;
  try {
    document = setUp.policy();
  } catch {
    return [skipped('This needs a valid policy file.')];
  }
  if (!document) return [skipped('With no policy file, there are no plans to compare.')];
  const onSale = pricesOnSale(setUp, new Policy(0, document)).catch((error: unknown) =>
    skipped(errorText(error)),
  );
  return (await Promise.all([pricesPaidFor(setUp), onSale])).flat();
}
