import { DAY } from '../calendar.js';
import type { Kind, ObjectOf, StripeObject } from '../model.js';
import { renderCheckoutLine } from '../payloads/checkout.js';
import type { Fields, View } from '../payloads/common.js';
import { renderCreditNoteLine } from '../payloads/credit-note.js';
import { renderInvoiceLine } from '../payloads/invoice-line.js';
import { featuresOf, renderFeature, renderProductFeature } from '../payloads/product.js';
import { render } from '../payloads/render.js';
import type { AccountState } from '../state.js';
import { invalidParameter, noSuch } from './errors.js';
import { expand } from './expansion.js';
import { LISTED_KINDS, type ListedKind, listFilter } from './filters.js';
import { paginate } from './pagination.js';
import { collectionPath } from './paths.js';
import type { Query } from './query.js';

const EVENTS_KEPT_FOR = 30 * DAY;
const TEST_CLOCK_KINDS: Kind[] = ['customer', 'subscription', 'subscription_schedule', 'invoice'];

export interface Read {
  state: AccountState;
  view: View;
  /** The request's `Stripe-Account`. */
  account: string | undefined;
  url: string;
  /** The path's `:id`. */
  id: string;
  query: Query;
}

export type Route = (read: Read) => Fields;

export const ROUTES: Record<string, Route> = {
  ...Object.fromEntries(
    LISTED_KINDS.flatMap((kind): [string, Route][] => [
      [collectionPath(kind), (read) => list(read, kind)],
      [`${collectionPath(kind)}/:id`, (read) => render(load(read, kind), read.view)],
    ]),
  ),
  '/v1/balance': retrieveBalance,
  '/v1/balance_transactions': listBalanceTransactions,
  '/v1/products': (read) => listParts(read, catalog(read, 'product'), render),
  '/v1/products/:id': (read) => render(load(read, 'product'), read.view),
  '/v1/products/:id/features': (read) =>
    listParts(read, featuresOf([load(read, 'product')], 'prodft'), renderProductFeature),
  '/v1/entitlements/features': (read) => {
    // No feature of the sandbox is ever archived.
    const archived = read.query.oneOf('archived', ['true', 'false']) === 'true';
    const products = archived ? [] : read.state.newestFirst('product');
    return listParts(read, featuresOf(products, 'feat'), renderFeature);
  },
  '/v1/prices': (read) => listParts(read, catalog(read, 'price'), render),
  '/v1/prices/:id': (read) => render(load(read, 'price'), read.view),
  '/v1/subscription_items': listSubscriptionItems,
  '/v1/subscription_items/:id': (read) => render(load(read, 'subscription_item'), read.view),
  '/v1/invoices/:id/lines': (read) => {
    const invoice = load(read, 'invoice');
    return listParts(read, invoice.lines, (line, view) => renderInvoiceLine(line, invoice, view));
  },
  '/v1/credit_notes/:id/lines': (read) =>
    listParts(read, load(read, 'credit_note').lines, renderCreditNoteLine),
  '/v1/checkout/sessions/:id/line_items': (read) =>
    listParts(read, load(read, 'checkout.session').lines, renderCheckoutLine),
};

export function answerRead(route: Route, read: Read): Fields {
  const paths = read.query.array('expand');
  const payload = route(read);
  read.query.refuseUnknown();
  for (const path of paths) expand(payload, path, (id) => read.state.find(id), read.view);
  return payload;
}

function isVisible({ state, account }: Read, object: StripeObject): boolean {
  if (account !== state.account) return false;
  return object.kind !== 'event' || object.created >= state.realNow - EVENTS_KEPT_FOR;
}

export function load<K extends Kind>(
  read: Read,
  kind: K,
  id = read.id,
  param?: string,
): ObjectOf<K> {
  const object = read.state.find(id);
  if (object?.kind !== kind || !isVisible(read, object)) throw noSuch(kind, id, param);
  return object as ObjectOf<K>;
}

/** Stripe lists a test clock's objects only if the request names their clock or their owner. */
function isHiddenByTestClock({ query, view }: Read, kind: ListedKind): boolean {
  const clock = ['customer', 'subscription'].includes(kind) ? query.text('test_clock') : undefined;
  if (clock !== undefined) return clock !== view.testClock;
  if (view.testClock === null || !TEST_CLOCK_KINDS.includes(kind)) return false;
  return !['customer', 'customer_account', 'subscription'].some((name) => query.has(name));
}

function list(read: Read, kind: ListedKind): Fields {
  const all = isHiddenByTestClock(read, kind) ? [] : read.state.newestFirst(kind);
  return paginate(read.query, {
    url: read.url,
    all: all.filter((object) => isVisible(read, object)),
    matches: listFilter(kind, read.query),
    render: (object) => render(object, read.view),
  });
}

function catalog(read: Read, kind: 'price' | 'product'): StripeObject[] {
  const archived = read.query.oneOf('active', ['true', 'false']) === 'false';
  return read.state
    .newestFirst(kind)
    .filter((one) => isVisible(read, one) && !one.inline && one.archived === archived);
}

/** Money is available at once in the sandbox, so nothing is pending. */
function retrieveBalance(read: Read): Fields {
  const sums = new Map<string, number>();
  for (const transaction of read.state.newestFirst('balance_transaction')) {
    const { currency, amount, fee } = transaction;
    if (isVisible(read, transaction)) sums.set(currency, (sums.get(currency) ?? 0) + amount - fee);
  }
  const available = [...sums].map(([currency, amount]) => ({ currency, amount }));
  const pending = available.map(({ currency }) => ({ currency, amount: 0 }));
  return { object: 'balance', available, pending, livemode: read.view.livemode };
}

function listBalanceTransactions(read: Read): Fields {
  const id = read.query.text('payout');
  const payout = id === undefined ? null : load(read, 'payout', id, 'payout');
  if (payout && payout.schedule !== 'automatic') {
    throw invalidParameter(
      'payout',
      'Only automatic payouts can filter balance transactions, not manual ones.',
    );
  }
  if (payout?.reconciled === false) return listParts(read, [], render);
  return list(read, 'balance_transaction');
}

function listSubscriptionItems(read: Read): Fields {
  const id = read.query.text('subscription');
  if (id === undefined) {
    throw invalidParameter(
      'subscription',
      'Missing required param: subscription.',
      'parameter_missing',
    );
  }
  return listParts(read, load(read, 'subscription', id, 'subscription').items, render);
}

/** Lists an object's lines or items in their own order, so that paging continues the embedded list. */
function listParts<T extends { id: string }>(
  { query, url, view }: Read,
  all: readonly T[],
  renderPart: (part: T, view: View) => Fields,
): Fields {
  return paginate(query, { url, all, render: (part) => renderPart(part, view) });
}
