export const iso = (seconds) => new Date(seconds * 1000).toISOString();
const short = (seconds) => iso(seconds).slice(0, 19);

// The rest are many, and seldom explain a mismatch.
const TELLING =
  /^(customer\.(subscription|deleted)|invoice\.(paid|payment_failed|voided)|checkout|refund|charge\.(refund|dispute\.c)|credit_note|payout)/;

function fateOf({ arrivals = [], isKnown, isLost }) {
  if (arrivals.length > 0) return `delivered at ${arrivals.join(', ')}`;
  return isKnown ? 'reconciled' : isLost ? 'LOST' : 'not sent';
}

function subscriptionText({ items, cancelAt, collectionPaused }) {
  const sold = items.map(
    ({ price, quantity, period }) => `${quantity} ${price.id} to ${short(period.end)}`,
  );
  return [...sold, cancelAt && `ends ${short(cancelAt)}`, collectionPaused && 'collection paused']
    .filter(Boolean)
    .join(', ');
}

/** A story in order of time, for whoever has to understand a mismatch. Deliveries are `tick.wave`. */
export function describe({ history, done, events, truth, account }, { ticks }, now) {
  const states = new Map([...truth.states].map(([id, all]) => [id, all.values()]));
  const detailOf = ({ objectId }) => {
    const object = account.state.find(objectId);
    if (object.kind === 'subscription') return subscriptionText(states.get(objectId).next().value);
    if (object.kind === 'checkout.session') return object.lines.map(({ price }) => price.id).join();
    if (object.kind === 'invoice') return `${object.billingReason} of ${object.total}`;
    const { intent } = object.charge ?? object;
    return intent ? `for ${(intent.invoice ?? intent).id.slice(0, 8)}` : '';
  };
  const lines = [
    ...done.map(({ at, action }) => ({ at, text: action })),
    ...events
      .filter(({ type }) => TELLING.test(type))
      .map((event) => ({
        at: event.at,
        text: `  ${event.type} ${event.objectId.slice(0, 8)} ${event.status ?? ''} ${detailOf(event)} (${fateOf(event)})`,
      })),
    ...ticks.flatMap(({ at, run }, tick) =>
      run && at <= now && at >= events[0].at ? { at, text: `tick ${tick}: ${run} run` } : [],
    ),
  ];
  return [
    `${history.apiVersion}; ${history.afterRetries} after retries; judged at ${short(now)}`,
    ...lines.sort((a, b) => a.at - b.at).map(({ at, text }) => `${short(at)} ${text}`),
  ].join('\n');
}
