import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { Coalesced } from '../coalesced.js';
import { TolerantClient } from '../database/client.js';

const CHANNEL = 'ledgerhook_changes';
const RECONNECT_MS = 1000;
const GAP_MS = 10;

/** Tells every process "look now". It carries nothing and may be lost: the listeners also poll. */
export abstract class Broadcast {
  private readonly sending = new Coalesced(async () => {
    await this.publish().catch(() => {});
    await sleep(GAP_MS);
  });

  send(): void {
    void this.sending.run();
  }

  abstract listen(listener: () => void): void;
  abstract close(): void;
  protected abstract publish(): Promise<unknown>;
}

export class RedisBroadcast extends Broadcast {
  private subscriber: Redis | undefined;

  constructor(private readonly redis: Redis) {
    super();
  }

  listen(listener: () => void): void {
    this.subscriber = this.redis
      .duplicate()
      .on('error', () => {})
      .on('message', listener);
    this.subscriber.subscribe(CHANNEL).catch(() => {});
  }

  close(): void {
    this.subscriber?.disconnect();
  }

  protected publish(): Promise<unknown> {
    return this.redis.publish(CHANNEL, '');
  }
}

/** LISTEN needs a connection of its own, outside the pool. */
export class PostgresBroadcast extends Broadcast {
  private client: TolerantClient | undefined;
  private connected: Promise<unknown> | undefined;
  private listener: (() => void) | undefined;
  private retry: NodeJS.Timeout | undefined;
  private closed = false;

  constructor(private readonly url: string) {
    super();
  }

  listen(listener: () => void): void {
    this.listener = listener;
    if (!this.client) this.connect();
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.retry);
    void this.client?.end();
  }

  protected async publish(): Promise<unknown> {
    if (!this.client) this.connect();
    await this.connected;
    return this.client?.query(`NOTIFY ${CHANNEL}`);
  }

  private connect(): void {
    if (this.closed) return;
    const client = new TolerantClient({
      connectionString: this.url,
      keepAlive: true,
      connectionTimeoutMillis: 3000,
    });
    this.client = client;
    client.on('notification', () => this.listener?.());
    client.once('end', () => {
      if (!this.closed) this.retry = setTimeout(() => this.connect(), RECONNECT_MS);
    });
    this.connected = client
      .connect()
      .then(() => client.query(`LISTEN ${CHANNEL}`))
      .catch(() => client.end());
  }
}
