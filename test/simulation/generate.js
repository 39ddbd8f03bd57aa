import { API_VERSIONS } from '../../dist/libs/sandbox/src/index.js';
import { randomOf } from './random.js';
import { DAY, HOUR } from './shop.js';

// Late in a month, so that billing anchors meet February.
const START = Date.parse('2027-01-20T00:00:00Z') / 1000;

/** Of each block of histories, those of one kind share a calendar, and so a service and a clock. */
const BLOCK = 2000;
const KINDS = ['steady', 'gap', 'steady', 'year', 'steady', 'gap', 'steady', 'steady'];

/** What tends to happen in a row. An action that Stripe would refuse just then is skipped. */
const PLOTS = [
  ['changePlan'],
  ['changePlan', 'changePlan'],
  ['changeSeats'],
  ['changeSeats', 'changeSeats', 'changeSeats'],
  ['cardDeclines'],
  ['cardDeclines', 'wait', 'payNewest'],
  ['cardDeclines', 'wait', 'wait', 'payOldest'],
  ['cardDeclines', 'wait', 'cardWorks'],
  ['cardDeclines', 'wait', 'forgive'],
  ['cardDeclines', 'changePlan', 'payNewest'],
  ['cardDeclines', 'changeSeats'],
  ['cardDeclines', 'changePlan', 'changeSeats', 'payOldest'],
  ['debitFails', 'wait', 'cardWorks'],
  ['debitFails', 'buy'],
  ['debitFails', 'changeSeats', 'cardWorks'],
  ['debitFails', 'changeSeats', 'changePlan', 'cardDeclines', 'changeSeats'],
  ['debitFails', 'changeSeats', 'cardWorks', 'changeSeats', 'changeSeats'],
  ['debitFails', 'changePlan', 'cardWorks', 'changeSeats'],
  ['endTrial'],
  ['scheduleEnd'],
  ['scheduleEnd', 'withdrawEnd'],
  ['cancel'],
  ['cancel', 'subscribe'],
  ['subscribe'],
  ['pauseCollection', 'wait', 'resumeCollection'],
  ['pause', 'resume'],
  ['pause'],
  ['buy'],
  ['buy', 'refund'],
  ['buy', 'refund', 'refund', 'failRefund'],
  ['buy', 'creditNote'],
  ['buy', 'dispute', 'closeDispute'],
  ['refund'],
  ['refund', 'failRefund'],
  ['creditNote'],
  ['dispute', 'closeDispute', 'closeDispute'],
  ['changeSeats', 'dispute', 'closeDispute'],
  ['payout', 'movePayout', 'movePayout'],
  ['nameCustomer'],
  ['nameSubscription'],
  ['tag', 'tag'],
  ['upgradeApi'],
  ['wait', 'deleteCustomer'],
];

/** Nothing is the commonest pause, so that changes often share a second. */
const PAUSES = [0, 0, 0, 0, 1, 2, HOUR, DAY, 3 * DAY, 8 * DAY];

/**
 * The moments at which the service gets deliveries and is judged, some with a reconciliation. A
 * `gap` calendar goes without one for longer than Stripe keeps its events.
 */
export function calendarOf(seed, index) {
  const kind = KINDS[index % KINDS.length];
  const name = `${kind} ${Math.floor(index / BLOCK)}`;
  const random = randomOf(seed, name);
  const [days, stride] = kind === 'year' ? [400, 24] : [90, 8];
  const ticks = [];
  for (let at = START, ranAt = START; at < START + days * DAY;) {
    at += HOUR + random.below(stride * DAY);
    const isInGap = kind === 'gap' && at > START + 25 * DAY && at < START + 75 * DAY;
    const isDue = at - ranAt > (28 - stride) * DAY || random.chance(0.05);
    const run = isDue && !isInGap ? random.pick(['recent', 'recent', 'recent', 'full']) : null;
    if (run) ranAt = at;
    ticks.push({ at, run });
  }
  ticks.push({ at: ticks.at(-1).at + DAY, run: 'full' });
  return { name, kind, startsAt: START, ticks };
}

/** A history is plain data, so that it can be printed and shrunk. */
export function historyOf(seed, index, { kind, startsAt, ticks }) {
  const random = randomOf(seed, index);
  const steps = [];
  let at = startsAt + random.below((kind === 'year' ? 30 : 65) * DAY);
  const add = (action, pause) => {
    at += pause;
    // Now and then in the very second of a tick, before or after the service has read Stripe.
    const tick = pause > HOUR && random.chance(0.15) && ticks.find((one) => one.at >= at);
    if (tick) at = tick.at;
    const isAfterTick = tick ? random.chance(0.5) : pause === 0 && !!steps.at(-1)?.isAfterTick;
    steps.push({ at, action, dice: random.below(1e6), ...(isAfterTick && { isAfterTick }) });
  };

  if (random.chance(0.1)) add(random.pick(['cardDeclines', 'debitFails']), 0);
  add(random.chance(0.92) ? 'subscribe' : 'buy', 0);
  if (steps.length > 1 && random.chance(0.6)) add('payNewest', random.pick(PAUSES));
  for (let plots = 1 + random.below(4); plots > 0; plots--) {
    if (random.chance(0.5)) at += random.below((kind === 'year' ? 200 : 20) * DAY);
    for (const action of random.pick(PLOTS)) {
      if (action === 'wait') at += 10 * DAY + random.below(25 * DAY);
      else add(action, random.pick(PAUSES));
    }
  }
  return {
    index,
    name: `${seed}-${index}`,
    apiVersion: random.pick(API_VERSIONS),
    afterRetries: random.pick(['cancel', 'unpaid', 'past_due']),
    yearlyShare: kind === 'year' ? 0.9 : 0.2,
    steps,
    post: {
      dice: random.below(1e6),
      order: random.pick(['kept', 'reversed', 'shuffled', 'shuffled']),
      delay: random.pick(['none', 'none', 'some', 'held']),
      duplicates: random.pick([0, 0, 0.2]),
      drops: random.pick([0, 0, 0, 0.05, 0.3, 1]),
    },
  };
}
