import { moneyText, type CatalogPrice } from '@ledgerhook/stripe';
import { isFree, isMetered, isOneTime, type DraftPlan } from './draft.js';

const LISTED_MAX = 8;

const HEADER = `# What each purchase gives. \`ledgerhook init\` wrote this from your Stripe products. Edit it freely:
# a change holds for existing customers too, and \`ledgerhook policy check FILE\` shows its effect first.
#
# A product id covers all of that product's prices, also archived and future ones. A plan can give:
#
#   features: { sso: true, projects: 50, seats: { perUnit: 1 } }
#   allowances: { exports: { amount: 20, every: month } }
#   credits: { api_calls: { amount: 1000, per: month } }
#
# The package's docs/reference/policy.md has the rest.`;

/** Names come from Stripe, and a line break would end the comment. */
function comment(text: string): string {
  return `# ${text.replaceAll(/[\p{C}\p{Z}]+/gu, ' ').trim()}`;
}

function scalar(text: string): string {
  const isPlain = /^\p{L}[\p{L}\p{M}\p{N}_-]*$/u.test(text) && !/^(true|false|null)$/i.test(text);
  return isPlain ? text : JSON.stringify(text);
}

function atMost(lines: string[]): string[] {
  const more = lines.length - LISTED_MAX;
  return more > 0 ? [...lines.slice(0, LISTED_MAX), `and ${more} more`] : lines;
}

function priceText(price: CatalogPrice): string {
  const { id, nickname, unit_amount: amount, currency, recurring, active } = price;
  const cost =
    amount === null || currency === null ? 'a varying amount' : moneyText(amount, currency);
  const count = recurring?.interval_count ?? 1;
  const period =
    count === 1 ? `a ${recurring?.interval}` : `every ${count} ${recurring?.interval}s`;
  const terms = isOneTime(price) ? 'once' : isMetered(price) ? 'a unit, metered' : period;
  return `${id}: ${cost} ${terms}${nickname ? `, "${nickname}"` : ''}${active ? '' : ', archived'}`;
}

function planLines({ name, product, prices, stripe, features, question }: DraftPlan): string[] {
  const isPurchase = prices.length > 0 && prices.every(isOneTime);
  return [
    comment(
      `${product.name ?? product.id}${product.active ? '' : ' (archived; its buyers keep it)'}`,
    ),
    ...atMost(prices.map(priceText)).map((line) => comment(`- ${line}`)),
    ...(question ? [comment(`CHECK: ${question}`)] : []),
    `${scalar(name)}:`,
    `  stripe: [${stripe.map(scalar).join(', ')}]`,
    ...(isPurchase ? ['  # duration: 365d # without this, a purchase lasts permanently'] : []),
    '  features:',
    ...features.map((feature) => `    ${scalar(feature)}: true`),
  ].map((line) => `  ${line}`);
}

export function policyText(plans: DraftPlan[], metadataKeys: string[]): string {
  const free = plans.find(({ prices }) => prices.length > 0 && prices.every(isFree));
  const sections = [
    [HEADER],
    [
      '# The Stripe metadata key that holds your own id for a customer. Lookups then take that id as well as cus_...',
      ...(metadataKeys.length > 0
        ? [comment(`Your subscriptions have these keys: ${atMost(metadataKeys).join(', ')}`)]
        : []),
      '# customerKey: tenant_id',
    ],
    [
      '# The plan below that everyone holds, known to Stripe or not. It needs no `stripe:` line.',
      `# defaultPlan: ${scalar(free?.name ?? 'free')}`,
    ],
    ...plans.map((plan, index) => [...(index === 0 ? ['plans:'] : []), ...planLines(plan)]),
  ];
  return `${sections.map((lines) => lines.join('\n')).join('\n\n')}\n`;
}
