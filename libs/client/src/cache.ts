import { assertWhole } from './arguments.js';
import type { Connection } from './connection.js';
import { Feed } from './feed.js';
import { RecentMap } from './recent-map.js';
import type { Check, ServiceAnswer } from './replies.js';

const ANSWERS_MAX = 50_000;
// The service's processes may each have a clock of their own.
const CLOCKS_DIFFER_MS_MAX = 2000;

export interface CacheOptions {
  /** How many answers to keep; 50,000 if left out. */
  answersMax?: number;
}

export interface CacheStatus {
  /** Whether answers may come from the cache just now. */
  connected: boolean;
  hits: number;
  misses: number;
}

/** `from` and `until` are on the service's clock. */
type Answers = Map<string, { answer: ServiceAnswer; from: number; until: number }>;

const keyOf = ({ feature, quantity = 1 }: Check): string => `${quantity} ${feature}`;

/** Keeps each answer until its `validUntil`, or until the feed names its customer. */
export class AnswerCache {
  readonly feed: Feed;
  private readonly customers: RecentMap<Answers>;
  private hits = 0;
  private misses = 0;

  constructor(connection: Connection, { answersMax = ANSWERS_MAX }: CacheOptions) {
    assertWhole('answersMax', answersMax, 1);
    this.customers = new RecentMap(answersMax);
    this.feed = new Feed(connection, ({ reset, customers }) => {
      if (reset) this.customers.clear();
      for (const customer of customers) this.customers.delete(customer);
    });
  }

  get status(): CacheStatus {
    return { connected: this.feed.isConnected, hits: this.hits, misses: this.misses };
  }

  get(check: Check): ServiceAnswer | undefined {
    const now = this.feed.serviceTime();
    const kept = this.customers.get(check.customer)?.get(keyOf(check));
    if (kept && now !== undefined && kept.from <= now && now < kept.until) {
      this.hits++;
      return kept.answer;
    }
    this.misses++;
    return undefined;
  }

  /**
   * Called as a request leaves. It gives the function that keeps the answers. If the feed names a
   * customer meanwhile, that customer's answer may be of the older state, and is not kept.
   */
  expect(checks: Check[]): (answers: ServiceAnswer[], answeredAt: number) => void {
    const expected = checks.map(({ customer }) => {
      const known = this.customers.get(customer);
      if (known) return known;
      const empty: Answers = new Map();
      this.customers.set(customer, empty);
      return empty;
    });
    return (answers, answeredAt) => {
      for (const [index, check] of checks.entries()) {
        const [kept, answer] = [expected[index]!, answers[index]!];
        if (this.customers.get(check.customer) !== kept) continue;
        kept.set(keyOf(check), {
          answer,
          from: answeredAt - CLOCKS_DIFFER_MS_MAX,
          until: answer.validUntil === null ? Infinity : Date.parse(answer.validUntil),
        });
        this.customers.set(check.customer, kept, kept.size);
      }
    };
  }
}
