import { RequestRefused, ServiceUnreachable } from './errors.js';
import type { Check, ServiceAnswer } from './replies.js';
import { atMost, waitFor } from './timers.js';

export const CHECKS_PER_REQUEST_MAX = 1000;
const WAIT_FOR_LAST_REQUEST_MS = 5;
const OPEN_FOR_MS_MAX = 250;

interface Batch {
  checks: Check[];
  places: Map<string, number>;
  openedAt: number;
  answers: Promise<ServiceAnswer[]>;
}

/**
 * Lets concurrent checks share a request. A lone check is sent at once. Those that come while a
 * request is under way leave together when it ends, or after 5 ms. None joins a request that has
 * already left, since its answer could be older than something that the caller has just done.
 */
export class SharedChecks {
  private open: Batch | undefined;
  private underWay: Promise<unknown> | undefined;

  constructor(
    private readonly ask: (checks: Check[]) => Promise<ServiceAnswer[]>,
    private readonly timeoutMs: number,
  ) {}

  async answer(check: Check): Promise<ServiceAnswer> {
    const answer = await atMost(this.timeoutMs, this.answerIn(this.batchWithRoom(), check));
    if (!answer) throw new ServiceUnreachable(`no reply within ${this.timeoutMs} ms`);
    return answer;
  }

  private async answerIn(batch: Batch, check: Check): Promise<ServiceAnswer> {
    const key = JSON.stringify([check.customer, check.feature, check.quantity]);
    const place = batch.places.get(key) ?? batch.checks.push(check) - 1;
    batch.places.set(key, place);
    try {
      return (await batch.answers)[place]!;
    } catch (error) {
      if (error instanceof ServiceUnreachable) throw error;
      if (error instanceof RequestRefused && (batch.checks.length === 1 || error.status === 401))
        throw error;
      // Another caller has named an unknown feature, or an edge runtime has canceled its request.
      return (await this.ask([check]))[0]!;
    }
  }

  private batchWithRoom(): Batch {
    const now = performance.now();
    const { open } = this;
    // An edge runtime cancels the timers of a request that ends, and its batch then never leaves.
    if (
      open &&
      open.checks.length < CHECKS_PER_REQUEST_MAX &&
      now < open.openedAt + OPEN_FOR_MS_MAX
    )
      return open;
    const checks: Check[] = [];
    return (this.open = { checks, places: new Map(), openedAt: now, answers: this.send(checks) });
  }

  private async send(checks: Check[]): Promise<ServiceAnswer[]> {
    await (this.underWay && waitFor(WAIT_FOR_LAST_REQUEST_MS, this.underWay));
    if (this.open?.checks === checks) this.open = undefined;
    const answers = (this.underWay = this.ask(checks));
    try {
      return await answers;
    } finally {
      if (this.underWay === answers) this.underWay = undefined;
    }
  }
}
