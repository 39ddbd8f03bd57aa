import { type ApiVersion, LATEST_API_VERSION, versionSends } from './api-versions.js';
import { Clock } from './clock.js';
import { Ids } from './ids.js';
import type { AfterRetries, Kind, ObjectOf, RecordedEvent, StripeObject } from './model.js';
import type { Fields, Payload, View } from './payloads/common.js';
import { render } from './payloads/render.js';
import { previousAttributes } from './previous-attributes.js';

export interface AccountOptions {
  /** Unix seconds. */
  startsAt: number;
  /** The shape of webhook payloads. Reads follow their own `Stripe-Version`. */
  apiVersion?: ApiVersion;
  seed?: number | string;
  livemode?: boolean;
  /** Makes this a connected account: its events name it, and reads need `Stripe-Account`. */
  account?: string;
  /** What becomes of a subscription when the last retry fails; `cancel` by default. */
  afterRetries?: AfterRetries;
}

export interface SandboxEvent extends Payload {
  object: 'event';
  account?: string;
  api_version: string;
  created: number;
  data: { object: Payload; previous_attributes?: Fields };
  livemode: boolean;
  pending_webhooks: number;
  request: { id: string | null; idempotency_key: string | null };
  type: string;
}

/** An account's objects and the events that announce them. */
export class AccountState {
  readonly clock: Clock;
  readonly ids: Ids;
  readonly webhookView: View;
  readonly account: string | undefined;
  readonly afterRetries: AfterRetries;

  private readonly objects = new Map<string, StripeObject>();
  private readonly objectsByKind = new Map<Kind, StripeObject[]>();
  private untakenEvents: RecordedEvent[] = [];
  private requestId: string | null = null;
  private omittedTypes: readonly string[] = [];

  constructor(options: AccountOptions) {
    this.clock = new Clock(options.startsAt);
    this.ids = new Ids(options.seed ?? 1);
    this.webhookView = {
      version: options.apiVersion ?? LATEST_API_VERSION,
      livemode: options.livemode ?? false,
    };
    this.account = options.account;
    this.afterRetries = options.afterRetries ?? 'cancel';
  }

  get now(): number {
    return this.clock.now;
  }

  add<T extends StripeObject>(object: T): T {
    if (this.objects.has(object.id)) throw new Error(`${object.id} already exists`);
    this.objects.set(object.id, object);
    const siblings = this.objectsByKind.get(object.kind);
    if (siblings) siblings.push(object);
    else this.objectsByKind.set(object.kind, [object]);
    return object;
  }

  /** Subscription items come and go with their subscription's changes, so it alone holds them. */
  find(id: string): StripeObject | undefined {
    if (!id.startsWith('si_')) return this.objects.get(id);
    return this.newestFirst('subscription')
      .flatMap((subscription) => subscription.items)
      .find((item) => item.id === id);
  }

  get<K extends Kind>(kind: K, id: string): ObjectOf<K> {
    const object = this.find(id);
    if (object?.kind !== kind) throw new Error(`No such ${kind}: '${id}'`);
    return object as ObjectOf<K>;
  }

  newestFirst<K extends Kind>(kind: K): ObjectOf<K>[] {
    return (this.objectsByKind.get(kind) ?? []).toReversed() as ObjectOf<K>[];
  }

  emit(type: string, object: StripeObject): void {
    if (this.sends(type)) this.record(type, { object: render(object, this.webhookView) });
  }

  /** Runs `mutate`, then emits `type` with `previous_attributes` if the payload has changed. */
  change<T>(type: string, object: StripeObject, mutate: () => T): T {
    if (!this.sends(type)) return mutate();
    const before = render(object, this.webhookView);
    const result = mutate();
    const after = render(object, this.webhookView);
    const previous = previousAttributes(before, after);
    if (Object.keys(previous).length > 0) {
      this.record(type, { object: after, previous_attributes: previous });
    }
    return result;
  }

  /** The events of one API call share its request id; those that Stripe raises itself have none. */
  asRequest<T>(action: () => T): T {
    this.requestId = this.ids.next('req');
    try {
      return action();
    } finally {
      this.requestId = null;
    }
  }

  omitting<T>(types: readonly string[], action: () => T): T {
    this.omittedTypes = types;
    try {
      return action();
    } finally {
      this.omittedTypes = [];
    }
  }

  takeEvents(): SandboxEvent[] {
    const events = this.untakenEvents;
    this.untakenEvents = [];
    return events.map(({ json }) => JSON.parse(json) as SandboxEvent);
  }

  private sends(type: string): boolean {
    return versionSends(this.webhookView.version, type) && !this.omittedTypes.includes(type);
  }

  private record(type: string, data: SandboxEvent['data']): void {
    const id = this.ids.next('evt', type);
    const event: SandboxEvent = {
      id,
      object: 'event',
      account: this.account,
      api_version: this.webhookView.version,
      created: this.now,
      data,
      livemode: this.webhookView.livemode,
      pending_webhooks: 1,
      request: { id: this.requestId, idempotency_key: null },
      type,
    };
    const json = JSON.stringify(event);
    this.untakenEvents.push(this.add({ kind: 'event', id, created: this.now, type, json }));
  }
}
