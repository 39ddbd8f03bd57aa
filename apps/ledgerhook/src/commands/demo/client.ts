import { setTimeout as sleep } from 'node:timers/promises';
import type { Entitlements } from '@ledgerhook/entitlements';
import type { Status } from '@ledgerhook/reporting';
import type { Clock } from '@ledgerhook/platform';
import type { Settings } from '@ledgerhook/settings';
import type { RunView } from '@ledgerhook/reconciliation';
import { deliver, type SandboxEvent } from '@ledgerhook/sandbox';
import type { EventView } from '@ledgerhook/webhook';

const POLL_MS = 5;
const WAIT_MS_MAX = 60_000;

export interface Receipt {
  event: SandboxEvent;
  stored: Pick<EventView, 'state' | 'outcome' | 'reason' | 'duplicates'>;
}

/** Reaches the service only over HTTP, as Stripe, an operator and an application would. */
export class DemoClient {
  constructor(
    private readonly url: string,
    private readonly settings: Settings,
    private readonly clock: Clock,
    private readonly interrupted: AbortSignal,
  ) {}

  /** Gives the status of the answer. */
  async send(event: object, secret = this.settings.webhookSecrets[0]!): Promise<number> {
    this.interrupted.throwIfAborted();
    return (await deliver(`${this.url}/webhooks/stripe`, secret, event, this.clock.nowSeconds()))
      .status;
  }

  /** Waits until the inbox has dealt with them. */
  async deliverAll(events: object[]): Promise<void> {
    const statuses = await Promise.all(events.map((event) => this.send(event)));
    if (statuses.some((status) => status !== 200)) throw new Error('A webhook was refused.');
    await this.until<Status>('status', ({ inbox }) => inbox.pending === 0);
  }

  async deliver(event: SandboxEvent): Promise<Receipt> {
    await this.deliverAll([event]);
    return { event, stored: await this.admin(`events/${event.id}`) };
  }

  async reconcile(scope: RunView['scope']): Promise<void> {
    const { id } = await this.admin<RunView>('reconciliations', { scope });
    await this.until<RunView>(`reconciliations/${id}`, ({ state }) => state !== 'running');
  }

  lookUp(customer: string): Promise<Entitlements> {
    return this.call(`customers/${customer}/entitlements`, this.settings.appKeys[0]!);
  }

  admin<T>(path: string, body?: object | string): Promise<T> {
    return this.call(`admin/${path}`, this.settings.operatorKeys[0]!.key, body);
  }

  private async until<T>(path: string, isDone: (reply: T) => boolean): Promise<void> {
    const deadline = performance.now() + WAIT_MS_MAX;
    while (!isDone(await this.admin(path))) {
      if (performance.now() > deadline) throw new Error(`/v1/admin/${path} did not settle.`);
      await sleep(POLL_MS, null, { signal: this.interrupted });
    }
  }

  private async call<T>(path: string, key: string, body?: object | string): Promise<T> {
    const reply = await fetch(`${this.url}/v1/${path}`, {
      headers: { authorization: `Bearer ${key}` },
      ...(body && { method: 'POST', body: typeof body === 'string' ? body : JSON.stringify(body) }),
    });
    if (!reply.ok) throw new Error(`/v1/${path} answered ${reply.status}: ${await reply.text()}`);
    return (await reply.json()) as T;
  }
}
