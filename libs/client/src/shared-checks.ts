import { RequestRefused, ServiceUnreachable } from './errors.js';
import type { Check, ServiceAnswer } from './replies.js';
import { atMost } from './timers.js';

export const CHECKS_PER_REQUEST_MAX = 1000;
const WAIT_FOR_LAST_REQUEST_MS = 5;
const OPEN_FOR_MS_MAX = 250;

interface Batch {
  checks: Check[];
  places: Map<string, number>;
  openedAt: number;
  answers: Promise<(ServiceAnswer | Promise<ServiceAnswer>)[]>;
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
    const batch = this.batchWithRoom();
    const key = JSON.stringify([check.customer, check.feature, check.quantity]);
    const place = batch.places.get(key) ?? batch.checks.push(check) - 1;
    batch.places.set(key, place);
    const answer = await atMost(
      this.timeoutMs,
      batch.answers.then((answers) => answers[place]),
    );
    if (!answer) throw new ServiceUnreachable(`no reply within ${this.timeoutMs} ms`);
    return answer;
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

  private async send(checks: Check[]): Batch['answers'] {
    await (this.underWay && atMost(WAIT_FOR_LAST_REQUEST_MS, this.underWay));
    if (this.open?.checks === checks) this.open = undefined;
    const answers = this.ask(checks);
    const underWay = (this.underWay = answers.catch(() => {}));
    try {
      return await answers;
    } catch (error) {
      if (checks.length === 1 || !(error instanceof RequestRefused) || error.status === 401)
        throw error;
      // One caller's unknown feature must not fail the checks of the others.
      const alone = checks.map(async (check) => (await this.ask([check]))[0]!);
      // A caller that has timed out no longer listens.
      void Promise.allSettled(alone);
      return alone;
    } finally {
      if (this.underWay === underWay) this.underWay = undefined;
    }
  }
}
