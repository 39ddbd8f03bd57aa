import { randomOf } from './random.js';
import { DAY } from './shop.js';

/** A tick's deliveries go in waves. One wave is applied before the next is sent. */
export const WAVES = 4;

const EVENTS_KEPT = 30 * DAY;
const HELD_FOR_TICKS = 5;

/** Decides what becomes of each event of one story, and knows what the service can have learnt. */
export class Post {
  queue = [];
  sorted = 0;

  constructor(story, count) {
    this.events = story.events;
    this.habits = story.history.post;
    this.count = count;
  }

  /** The deliveries of this tick, each with its wave. */
  take(tick, isLast) {
    for (const event of this.events.slice(this.sorted)) this.schedule(event, tick);
    this.sorted = this.events.length;
    const due = this.queue.filter((delivery) => isLast || delivery.tick <= tick);
    this.queue = this.queue.filter((delivery) => !due.includes(delivery));
    if (this.habits.order === 'reversed') due.reverse();
    if (this.habits.order === 'shuffled') due.sort((a, b) => a.rank - b.rank);
    // Uneven, so that the cuts between waves fall anywhere.
    const waves = due.map(({ cut }) => cut).sort((a, b) => a - b);
    return due.map(({ event }, position) => ({ event, wave: waves[position] }));
  }

  schedule(event, tick) {
    const { dice, drops, duplicates, delay } = this.habits;
    // Not by the event's id, so that it keeps its fate while the history shrinks.
    const random = randomOf(dice, event.type, event.ordinal);
    const [isDropped, isRepeated] = [random.chance(drops), random.chance(duplicates)];
    const send = (ticksLate) =>
      this.queue.push({
        event,
        tick: tick + ticksLate,
        rank: random.below(1e6),
        cut: random.below(WAVES),
      });
    event.arrivals = [];
    if (isDropped) return this.count('deliveries', 'dropped');
    const late = {
      none: 0,
      some: random.pick([0, 0, 1, 2, 4]),
      held: HELD_FOR_TICKS - 1 - (tick % HELD_FOR_TICKS),
    }[delay];
    if (late > 0) this.count('deliveries', 'delayed');
    send(late);
    if (isRepeated) send(late + random.below(3));
  }

  delivered(event, when) {
    this.count('deliveries', 'accepted');
    if (event.arrivals.length > 0) this.count('deliveries', 'duplicated');
    else if (this.newest?.at > event.at) this.count('deliveries', 'after a later event');
    if (!(this.newest?.at > event.at)) this.newest = event;
    event.arrivals.push(when);
    event.isKnown = true;
  }

  /** A reconciliation begins. Gives what to call once it has ended. */
  listingAt(moment) {
    const events = [...this.events];
    return () => {
      for (const event of events.filter(({ isKnown }) => !isKnown)) {
        event.isKnown = event.at >= moment - EVENTS_KEPT;
        event.isLost = !event.isKnown;
        if (event.isKnown) this.count('deliveries', 'left to reconciliation');
      }
    };
  }

  get isUnderWay() {
    return this.events.some(({ isKnown, isLost }) => !isKnown && !isLost);
  }

  get isComplete() {
    return this.events.every(({ isKnown }) => isKnown);
  }

  get lost() {
    return this.events.filter(({ isKnown, isLost }) => isLost && !isKnown);
  }
}
