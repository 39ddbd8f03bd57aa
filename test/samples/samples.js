import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

// Prices and products keep their ids: they name what is sold, and have no state that could clash.
const NO_STATE = new Set(['price', 'plan', 'product']);
const STRIPE_ID = /^(cus|sub|si|in|il|inpay|pi|ch|py|re|pyr|dp|du|cn|cnli|po|cs)_\w+$/;
const ID_FIELDS = new Set([
  'id',
  'customer',
  'subscription',
  'subscription_item',
  'invoice',
  'invoice_line_item',
  'latest_invoice',
  'payment_intent',
  'charge',
  'latest_charge',
]);
const WHEN_UNDATED = 1_700_000_000;

function wrapped(object) {
  const prefix = { subscription: 'customer.', dispute: 'charge.' }[object.object] ?? '';
  // A response shows the object after whatever has happened to it.
  const moments = [
    object.created,
    object.ended_at,
    object.current_period_start,
    ...(object.items?.data ?? []).map((item) => item.current_period_start),
    ...Object.values(object.status_transitions ?? {}),
  ].filter(Number.isInteger);
  return {
    object: 'event',
    type: `${prefix}${object.object}.updated`,
    created: moments.length > 0 ? Math.max(...moments) : WHEN_UNDATED,
    livemode: false,
    data: { object },
  };
}

export function sampleFiles(folder) {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.json'))
    .sort();
}

export function readSample(folder, file) {
  const json = JSON.parse(readFileSync(join(folder, file), 'utf8'));
  const isDelivery = json.object === 'event';
  return { file, isDelivery, event: isDelivery ? json : wrapped(json) };
}

/** A copy whose objects and links all carry `tag`, and so meet those of no other tag. */
export function tagged(event, tag, eventId) {
  const copy = JSON.stringify(event, function (field, value) {
    const isId = ID_FIELDS.has(field) && typeof value === 'string' && STRIPE_ID.test(value);
    return isId && !NO_STATE.has(this.object) ? `${value}_${tag}` : value;
  });
  return { ...JSON.parse(copy), id: eventId };
}

export function shuffled(list, seed) {
  let state = seed;
  const next = () => (state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0);
  return list
    .map((entry) => ({ entry, rank: next() }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ entry }) => entry);
}
