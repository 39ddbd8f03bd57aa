import { setTimeout as sleep } from 'node:timers/promises';
import type { Entitlements } from '@ledgerhook/entitlements';
import type { Clock, Settings } from '@ledgerhook/platform';
import { deliver, type SandboxEvent } from '@ledgerhook/sandbox';
import type { EventView } from '@ledgerhook/webhook';

const POLL_MS = 5;
const PROCESSING_MS_MAX = 30_000;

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
  ) {}

  /** Waits until the inbox has dealt with the event. */
  async deliver(event: SandboxEvent): Promise<Receipt> {
    const { webhookSecrets, adminKeys } = this.settings;
    const endpoint = `${this.url}/webhooks/stripe`;
    const reply = await deliver(endpoint, webhookSecrets[0]!, event, this.clock.nowSeconds());
    if (reply.status !== 200) throw new Error(`${event.type} was refused: ${reply.body}`);

    const deadline = performance.now() + PROCESSING_MS_MAX;
    while (performance.now() < deadline) {
      const stored = await this.get<Receipt['stored']>(
        `admin/events/${event.id}`,
        adminKeys[0]!.key,
      );
      if (stored.state !== 'pending') return { event, stored };
      await sleep(POLL_MS);
    }
    throw new Error(`${event.type} is still pending after ${PROCESSING_MS_MAX / 1000} s.`);
  }

  lookUp(customer: string): Promise<Entitlements> {
    return this.get(`customers/${customer}/entitlements`, this.settings.appKeys[0]!);
  }

  private async get<T>(path: string, key: string): Promise<T> {
    const headers = { authorization: `Bearer ${key}` };
    const reply = await fetch(`${this.url}/v1/${path}`, { headers });
    if (!reply.ok) throw new Error(`/v1/${path} answered ${reply.status}: ${await reply.text()}`);
    return (await reply.json()) as T;
  }
}
