import { setTimeout as sleep } from 'node:timers/promises';
import { APP_KEY, SECRET, sign } from '../../support/api.js';
import { until } from '../../support/wait.js';
import type { Cluster } from './cluster.js';
import { nextStory, SPENT, type Story } from './stories.js';

const STORY_EVERY_MS = 500;
const LOOKUP_EVERY_MS = 50;
const RETRY_MS = 500;
const GIVE_UP_MS = 20_000;

/** Stripe's webhooks, and an application's lookups and spends, spread over the APIs. */
export class Load {
  readonly stories: Story[] = [];
  readonly acknowledged = new Set<string>();
  /** Every answer's status; 0 where there was none. */
  readonly statuses = { webhooks: [] as number[], lookups: [] as number[], spends: [] as number[] };
  readonly violations: string[] = [];
  secrets = [SECRET];
  /** Events and spends that have had no 200 yet. */
  owed = 0;
  /** Customers whose credits have been spent once, so that a later no would be wrong. */
  private readonly served: Story[] = [];
  private readonly tasks = new Set<Promise<unknown>>();
  private readonly timers: NodeJS.Timeout[];
  private turn = 0;
  private isOver = false;

  constructor(private readonly cluster: Cluster) {
    this.timers = [
      setInterval(() => this.tell(), STORY_EVERY_MS),
      setInterval(() => this.track(this.lookUp()), LOOKUP_EVERY_MS),
    ];
  }

  async goesOn(events = 30) {
    const wanted = this.acknowledged.size + events;
    await until(`${events} more events are acknowledged`, () => this.acknowledged.size >= wanted);
  }

  /** Starts nothing new. What is owed is still sent again. */
  ebb() {
    this.timers.forEach(clearInterval);
  }

  async close() {
    this.ebb();
    this.isOver = true;
    await Promise.all(this.tasks);
  }

  /** Sent until it is acknowledged and never after that, since a later copy would hide a loss. */
  async send(event: { id: string }, copies = 1) {
    this.owed++;
    while (!this.acknowledged.has(event.id) && !this.isOver) {
      await Promise.all(Array.from({ length: copies }, () => this.post(event)));
      if (!this.acknowledged.has(event.id)) await sleep(RETRY_MS);
    }
    this.owed--;
  }

  private tell() {
    const story = nextStory(this.cluster.account, this.stories.length);
    this.stories.push(story);
    const sent = story.events.map((event, index) => this.send(event, index % 4 === 0 ? 2 : 1));
    this.track(Promise.all(sent));
    if (story.credits > 0) this.track(this.spend(story));
  }

  private async post(event: { id: string }) {
    const body = JSON.stringify(event, null, 2);
    const now = Math.floor(Date.now() / 1000);
    const digests = this.secrets.map((secret) => sign(body, now, secret).split(',')[1]);
    const headers = { 'stripe-signature': [`t=${now}`, ...digests].join(',') };
    const { status } = await this.call('webhooks', '/webhooks/stripe', {
      method: 'POST',
      headers,
      body,
    });
    if (status !== 200) return;
    this.acknowledged.add(event.id);
    // Where PostgreSQL is down just now, the count at the end of the scenario decides.
    const stored = await this.cluster
      .count('ledgerhook.stripe_events WHERE event_id = $1', [event.id])
      .catch(() => null);
    if (stored === 0) this.violations.push(`${event.id} got a 200 without a commit`);
  }

  private async spend(story: Story) {
    this.owed++;
    const path = `/v1/customers/${story.customer}/credits/calls/spend`;
    const request = { json: { amount: SPENT }, headers: { 'idempotency-key': 'once' } };
    do await sleep(RETRY_MS);
    while (!this.isOver && (await this.call('spends', path, request)).status !== 200);
    this.owed--;
    // Another process may answer from its cache for two seconds more.
    await sleep(2000);
    this.served.push(story);
  }

  private async lookUp() {
    const story = this.served[this.turn % this.served.length];
    const path = `/v1/customers/${story?.customer ?? 'nobody'}/entitlements/${story?.feature ?? 'sso'}`;
    const { status, body } = await this.call('lookups', path, {});
    // An invoice gives its credits before a late subscription event gives access.
    const isKnown = story?.paidInvoice === null || !story;
    if (status === 200 && isKnown && body.allowed !== Boolean(story))
      this.violations.push(`${path} answered ${JSON.stringify(body)}`);
  }

  private async call(kind: keyof Load['statuses'], path: string, request: object) {
    const { apis } = this.cluster;
    const { api } = apis[this.turn++ % apis.length]!;
    const reply = await api
      .request(path, { ...request, key: APP_KEY, signal: AbortSignal.timeout(GIVE_UP_MS) })
      .catch(() => ({ status: 0, body: null }));
    this.statuses[kind].push(reply.status);
    const isShort = kind === 'spends' && reply.status === 409;
    if (![0, 200, 503].includes(reply.status) && !isShort)
      this.violations.push(`${path} answered ${reply.status}: ${JSON.stringify(reply.body)}`);
    return reply;
  }

  private track(task: Promise<unknown>) {
    this.tasks.add(task);
    void task.finally(() => this.tasks.delete(task));
  }
}
