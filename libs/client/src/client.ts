import {
  assertId,
  assertNoDots,
  assertWhole,
  isoMoment,
  pathSegment,
  validCheck,
} from './arguments.js';
import { AnswerCache, type CacheOptions, type CacheStatus } from './cache.js';
import { Connection, type Call } from './connection.js';
import { CreditsClient } from './credits.js';
import { ServiceUnreachable } from './errors.js';
import { Fallbacks, type WhenUnreachable } from './fallbacks.js';
import { freshSince } from './freshness.js';
import type { CatalogPlan, CustomerSummary, Trial } from './plan-replies.js';
import type {
  Answer,
  Check,
  CheckoutState,
  Entitlements,
  ServiceAnswer,
  ServiceAnswers,
  ServiceEntitlements,
} from './replies.js';
import {
  answersAll,
  hasState,
  isAnswerTo,
  isCatalog,
  isEntitlementsOf,
  isSummaryOf,
  isTrial,
} from './reply-shapes.js';
import { CHECKS_PER_REQUEST_MAX, SharedChecks } from './shared-checks.js';

export interface ClientOptions {
  /** Where the service listens, such as `http://127.0.0.1:3000`. */
  url: string;
  /** The service's `APP_API_KEY`. */
  apiKey: string;
  /** What a check answers during an outage. You must choose, since a wrong yes and a wrong no both cost. */
  whenUnreachable: WhenUnreachable;
  /** Called for each check that meets an outage, so that you can log or count it. */
  onUnreachable?: (error: ServiceUnreachable) => void;
  /** Answers repeated checks from memory, at most 2 s behind. It is for a process that keeps running. */
  cache?: boolean | CacheOptions;
  /** For a lookup; 1,000 if left out. */
  timeoutMs?: number;
  /** For a batch, another moment, a summary, a trial, a checkout's sync, and all that changes credits; 10,000 if left out. */
  slowTimeoutMs?: number;
}

function customerPath(customer: string): string {
  return `/v1/customers/${pathSegment('customer', customer)}`;
}

function checkoutPath(checkoutId: string): string {
  return `/v1/checkouts/${pathSegment('checkoutId', checkoutId)}`;
}

function callFor(checks: Check[]): Omit<Call<ServiceAnswer | ServiceAnswers>, 'timeoutMs'> {
  const [check] = checks as [Check];
  const { customer, feature, quantity } = check;
  if (checks.length > 1 || [customer, feature].some((id) => id === '.' || id === '..')) {
    const isOurs = (body: unknown): body is ServiceAnswers => answersAll(checks, body);
    return { path: '/v1/entitlements/check', json: { checks }, isOurs };
  }
  const query = quantity === undefined ? '' : `?quantity=${quantity}`;
  return {
    path: `${customerPath(customer)}/entitlements/${pathSegment('feature', feature)}${query}`,
    isOurs: (body) => isAnswerTo(check, body),
  };
}

/** `customer` is always a Stripe customer id or the application's own id. */
export class LedgerhookClient extends CreditsClient {
  private readonly fallbacks: Fallbacks;
  private readonly onUnreachable: ClientOptions['onUnreachable'];
  private readonly cache: AnswerCache | undefined;
  private readonly shared: SharedChecks;
  private refreshedAt = -Infinity;

  constructor({ timeoutMs = 1000, slowTimeoutMs = 10_000, ...options }: ClientOptions) {
    assertWhole('timeoutMs', timeoutMs, 1);
    assertWhole('slowTimeoutMs', slowTimeoutMs, 1);
    super(new Connection(options.url, options.apiKey), timeoutMs, slowTimeoutMs);
    this.fallbacks = new Fallbacks(options.whenUnreachable);
    this.onUnreachable = options.onUnreachable;
    const { cache = false } = options;
    if (typeof cache !== 'boolean' && typeof cache !== 'object')
      throw new TypeError('cache must be true, false or { answersMax }.');
    if (cache) this.cache = new AnswerCache(this.connection, cache === true ? {} : cache);
    this.shared = new SharedChecks((checks) => this.ask(checks, timeoutMs), timeoutMs);
  }

  /** `quantity` is the total wanted, not the increase. Concurrent checks share a request. */
  async check(customer: string, feature: string, quantity?: number): Promise<Answer> {
    const check = validCheck({ customer, feature, quantity });
    assertNoDots('customer', customer);
    assertNoDots('feature', feature);
    const reply = this.cache?.get(check) ?? (await this.orOutage(this.shared.answer(check)));
    return reply instanceof ServiceUnreachable
      ? this.fallbacks.answer(check, reply)
      : this.accept(reply, quantity);
  }

  /** Any number of checks; the answers come in the same order. */
  async checkMany(checks: readonly Check[]): Promise<Answer[]> {
    const valid = checks.map(validCheck);
    const answers = valid.map((check) => {
      const cached = this.cache?.get(check);
      return cached && this.accept(cached, check.quantity);
    });
    const missing = [...answers.keys()].filter((place) => !answers[place]);
    for (let from = 0; from < missing.length; from += CHECKS_PER_REQUEST_MAX) {
      const places = missing.slice(from, from + CHECKS_PER_REQUEST_MAX);
      const batch = places.map((place) => valid[place]!);
      const reply = await this.orOutage(this.ask(batch, this.slowTimeoutMs));
      // The later batches are not tried: each could wait out a time-out of its own.
      if (reply instanceof ServiceUnreachable)
        return valid.map((check, place) => answers[place] ?? this.fallbacks.answer(check, reply));
      for (const [index, place] of places.entries())
        answers[place] = this.accept(reply[index]!, batch[index]!.quantity);
    }
    return answers as Answer[];
  }

  async entitlements(customer: string): Promise<Entitlements> {
    const reply = await this.orOutage(
      this.connection.call({
        path: `${customerPath(customer)}/entitlements`,
        headers: freshSince(this.refreshedAt),
        timeoutMs: this.timeoutMs,
        isOurs: (body) => isEntitlementsOf(customer, body),
      }),
    );
    if (reply instanceof ServiceUnreachable) return this.fallbacks.entitlements(customer, reply);
    this.fallbacks.lastKnown?.rememberEntitlements(reply);
    const features = Object.entries(reply.features).map(
      ([name, answer]) => [name, { ...answer, fallback: false }] as const,
    );
    return { ...reply, features: Object.fromEntries(features), fallback: false };
  }

  /** What is known now about another moment. It never falls back, and is not remembered. */
  async entitlementsAt(customer: string, at: Date): Promise<ServiceEntitlements> {
    return this.connection.call({
      path: `${customerPath(customer)}/entitlements?at=${isoMoment('at', at)}`,
      headers: freshSince(this.refreshedAt),
      timeoutMs: this.slowTimeoutMs,
      isOurs: (body) => isEntitlementsOf(customer, body),
    });
  }

  /** All that a billing page needs. It never falls back. */
  async customer(customer: string): Promise<CustomerSummary> {
    return this.connection.call({
      path: customerPath(customer),
      timeoutMs: this.slowTimeoutMs,
      isOurs: (body) => isSummaryOf(customer, body),
    });
  }

  /** The policy's plans, for a pricing page. */
  async plans(): Promise<CatalogPlan[]> {
    const { data } = await this.connection.call({
      path: '/v1/plans',
      timeoutMs: this.timeoutMs,
      isOurs: isCatalog,
    });
    return data;
  }

  /**
   * Starts the plan's trial, or gives the one that is running, so it is safe to repeat. If the customer
   * may not have one, it throws `RequestRefused` with status 409.
   */
  async startTrial(customer: string, plan: string, quantity?: number): Promise<Trial> {
    assertId('plan', plan);
    if (quantity !== undefined) assertWhole('quantity', quantity, 1);
    const trial = this.connection.call({
      path: `${customerPath(customer)}/trial`,
      json: { plan, quantity },
      timeoutMs: this.slowTimeoutMs,
      isOurs: isTrial,
    });
    // A call that fails may still have started the trial.
    return trial.finally(() => this.refresh());
  }

  async checkoutState(checkoutId: string): Promise<CheckoutState> {
    const { state } = await this.connection.call({
      path: checkoutPath(checkoutId),
      timeoutMs: this.timeoutMs,
      isOurs: hasState,
    });
    if (state === 'ready') this.refresh();
    return state;
  }

  /** Makes the service fetch the checkout from Stripe now. `account` is a Connect account's id. */
  async syncCheckout(checkoutId: string, account?: string): Promise<CheckoutState> {
    const query = account === undefined ? '' : `?account=${encodeURIComponent(account)}`;
    const { state } = await this.connection.call({
      path: `${checkoutPath(checkoutId)}/sync${query}`,
      json: {},
      timeoutMs: this.slowTimeoutMs,
      isOurs: hasState,
    });
    if (state === 'ready') this.refresh();
    return state;
  }

  /**
   * Every later check sees all that the service had committed by now, whichever of its processes
   * answers. `startTrial` does this itself, and so does a checkout that is `ready`.
   */
  refresh(): void {
    this.refreshedAt = performance.now();
    this.cache?.feed.refresh();
  }

  /** Null without the option `cache`. */
  cacheStatus(): CacheStatus | null {
    return this.cache?.status ?? null;
  }

  /** Stops the cache's feed at once. Later checks go to the service. A program also exits without it. */
  close(): void {
    this.cache?.feed.close();
  }

  private async ask(checks: Check[], timeoutMs: number): Promise<ServiceAnswer[]> {
    const feed = this.cache?.feed;
    // An answer can be kept only if it was asked for with a cursor.
    await feed?.opened(this.timeoutMs / 4);
    const keep = this.cache?.expect(checks);
    const { body, headers } = await this.connection.callWithHeaders({
      ...callFor(checks),
      headers: {
        ...freshSince(this.refreshedAt),
        ...(feed?.cursor && { 'ledgerhook-cursor': feed.cursor }),
      },
      timeoutMs,
    });
    const answers = 'data' in body ? body.data : [body];
    const answeredAt = headers.get('ledgerhook-answered-at');
    if (answeredAt) keep?.(answers, Date.parse(answeredAt));
    return answers;
  }

  /** Gives a copy, since the cache and concurrent checks share the original. */
  private accept(answer: ServiceAnswer, quantity: number | undefined): Answer {
    this.fallbacks.lastKnown?.rememberAnswer(answer, quantity);
    const source = answer.source && { ...answer.source };
    return { fallback: false, ...answer, source };
  }

  private async orOutage<Reply>(reply: Promise<Reply>): Promise<Reply | ServiceUnreachable> {
    try {
      return await reply;
    } catch (error) {
      if (!(error instanceof ServiceUnreachable)) throw error;
      this.onUnreachable?.(error);
      return error;
    }
  }
}
