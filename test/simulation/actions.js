import { API_VERSIONS } from '../../dist/libs/sandbox/src/index.js';

const PLANS = ['basic', 'basic', 'pro', 'pro', 'pro', 'strict', 'strict', 'unnamed'];
const ONE_TIME = ['export', 'themes', 'pass', 'top_up'];
const FIRST_WITH_MIXED_INTERVALS = '2025-03-31';

/** Thrown where a history has nothing for an action to act on. */
function some(object) {
  if (!object) throw new Error('There is nothing to act on');
  return object;
}

const newest = ({ account }, kind, fits = () => true) =>
  some(account.state.newestFirst(kind).find(fits));
const anyOf = ({ account, random }, kind, fits) =>
  some(random.pick(account.state.newestFirst(kind).filter(fits)));
const live = (scene) => anyOf(scene, 'subscription', ({ endedAt }) => endedAt === null);
const isOpen = ({ status }) => status === 'open';
const succeeded = ({ status }) => status === 'succeeded';
const payment = (scene, fits = succeeded) =>
  (scene.random.chance(0.7) ? newest : anyOf)(scene, 'charge', fits);

const tenant = ({ random, tenants }) => random.pick(tenants);
const maybeNamed = (scene) => (scene.random.chance(0.15) ? { tenant_id: tenant(scene) } : {});
const proration = ({ random }) => ({
  proration: random.pick(['always_invoice', 'always_invoice', 'create_prorations']),
});

function basket({ account, random, yearlyShare }) {
  const interval = random.chance(yearlyShare) ? '_yearly' : '';
  const items = [
    { price: `price_${random.pick(PLANS)}${interval}`, quantity: 1 + random.below(5) },
  ];
  if (random.chance(0.2)) {
    const mayMix = account.state.webhookView.version >= FIRST_WITH_MIXED_INTERVALS;
    const own = mayMix && random.chance(0.3) ? '' : interval;
    items.push({ price: `price_extra${own}`, quantity: 1 + random.below(3) });
  }
  return items;
}

const oneTime = (random, count) =>
  random
    .sample(ONE_TIME, count)
    .map((name) => ({ price: `price_${name}`, quantity: 1 + random.below(2) }));

function checkout(scene, input) {
  scene.account.checkout({
    customer: scene.customer,
    metadata: maybeNamed(scene),
    clientReferenceId: scene.random.chance(0.15) ? tenant(scene) : undefined,
    ...input,
  });
}

const onLive = (method) => (scene) => scene.account[method](live(scene).id);
const paymentsWill = (outcome) => (scene) =>
  scene.account.setPaymentOutcome(scene.customer, outcome);

export const ACTIONS = {
  subscribe(scene) {
    const { account, customer, random } = scene;
    const items = [...basket(scene), ...oneTime(random, random.chance(0.08) ? 1 : 0)];
    const trialDays = random.pick([0, 0, 0, 0, 2, 14]);
    const metadata = maybeNamed(scene);
    if (random.chance(0.6))
      return checkout(scene, { items, trialDays, subscriptionMetadata: metadata });
    const collectionMethod = random.chance(0.3) ? 'send_invoice' : 'charge_automatically';
    account.createSubscription({ customer, items, trialDays, metadata, collectionMethod });
  },
  changePlan: (scene) => scene.account.changeItems(live(scene).id, basket(scene), proration(scene)),
  changeSeats(scene) {
    const { id, items } = live(scene);
    const wanted = items.map(({ price, quantity }, position) => ({
      price: price.id,
      quantity: position === 0 ? 1 + scene.random.below(8) : quantity,
    }));
    scene.account.changeItems(id, wanted, proration(scene));
  },
  endTrial: onLive('endTrial'),
  scheduleEnd: (scene) =>
    scene.account.scheduleCancellation(live(scene).id, {
      by: scene.random.pick(['flag', 'cancel_at']),
    }),
  withdrawEnd: onLive('withdrawCancellation'),
  cancel: onLive('cancel'),
  pauseCollection: onLive('pauseCollection'),
  resumeCollection: onLive('resumeCollection'),
  pause: onLive('pause'),
  resume: onLive('resume'),

  cardDeclines: paymentsWill('declines'),
  debitFails: paymentsWill('debit_fails'),
  cardWorks: paymentsWill('succeeds'),
  payNewest: (scene) => scene.account.payInvoice(newest(scene, 'invoice', isOpen).id),
  payOldest: ({ account }) =>
    account.payInvoice(some(account.state.newestFirst('invoice').findLast(isOpen)).id),
  forgive: (scene) => scene.account.voidInvoice(newest(scene, 'invoice', isOpen).id),

  buy: (scene) =>
    checkout(scene, {
      items: oneTime(scene.random, scene.random.pick([1, 1, 2])),
      invoiceCreation: scene.random.chance(0.5),
    }),
  refund(scene) {
    const { id, intent } = payment(scene);
    scene.account.refund(id, scene.random.chance(0.4) ? Math.ceil(intent.amount / 2) : undefined);
  },
  failRefund: (scene) => scene.account.failRefund(anyOf(scene, 'refund', succeeded).id),
  creditNote: (scene) => scene.account.creditNote(newest(scene, 'invoice').id),
  dispute: (scene) =>
    scene.account.dispute(payment(scene, (charge) => succeeded(charge) && !charge.disputed).id),
  closeDispute(scene) {
    const { id, status } = newest(scene, 'dispute');
    const verdict = scene.random.pick(['won', 'lost', 'lost']);
    if (status === 'lost' && verdict === 'lost') some(null);
    scene.account.closeDispute(id, verdict);
  },

  payout: ({ account, random }) =>
    account.payout({
      amount: 1000 + random.below(90_000),
      schedule: random.pick(['automatic', 'manual', 'instant']),
    }),
  movePayout: (scene) =>
    scene.account.setPayoutStatus(
      newest(scene, 'payout').id,
      scene.random.pick(['in_transit', 'paid', 'paid', 'failed', 'canceled']),
    ),

  nameCustomer: (scene) =>
    scene.account.updateCustomer(scene.customer, {
      metadata: { tenant_id: scene.random.chance(0.8) ? tenant(scene) : null },
    }),
  nameSubscription: (scene) =>
    scene.account.updateSubscription(live(scene).id, {
      metadata: { tenant_id: scene.random.chance(0.8) ? tenant(scene) : null },
    }),
  tag: (scene) =>
    scene.account.updateSubscription(live(scene).id, {
      metadata: { tag: scene.random.pick(['a', 'b', null]) },
    }),
  deleteCustomer: ({ account, customer }) => account.deleteCustomer(customer),
  upgradeApi({ account: { state }, random }) {
    const later = API_VERSIONS.filter((version) => version > state.webhookView.version);
    state.webhookView.version = some(random.pick(later));
  },
};
