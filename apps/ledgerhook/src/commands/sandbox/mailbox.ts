import type { Message } from '@ledgerhook/client';
import {
  callableUrl,
  Endpoint,
  errorOf,
  loadMessagesExcept,
  signedRequest,
  signersOf,
  webhookId,
  type MessageType,
  type OutgoingMessage,
} from '@ledgerhook/outbox';
import { StartupError, type Database } from '@ledgerhook/platform';
import { Turns } from './turns.js';

/** Ids commit out of order. This many later messages may be read before an earlier one. */
const OVERTAKERS_MAX = 1000;

/**
 * Follows the outbox, and sends its messages to the application one by one, oldest first. They are
 * signed with the real time, which is what the application's verifier compares them with.
 */
export class Mailbox {
  messages: Message[] = [];
  /** The rows that have been read: all up to `through`, and the latest above it. */
  private rows = { through: 0, ids: [] as number[] };
  private unsent: { message: OutgoingMessage; error: string | null }[] = [];
  private destination: { endpoint: Endpoint; types?: readonly MessageType[] } | null = null;
  private readonly signers: ReturnType<typeof signersOf>;
  private readonly reading = new Turns();

  constructor(secret: string) {
    this.signers = signersOf('The webhook secret', [secret]);
  }

  sendTo(url: string | null, types?: readonly MessageType[]): void {
    if (url !== null && !/^https?:\/\//.test(url))
      throw new StartupError('The webhook URL must start with http:// or https://.');
    const endpoint = url === null ? null : new Endpoint(callableUrl(url, 'The webhook URL'));
    this.destination?.endpoint.close();
    this.destination = endpoint && { endpoint, types };
    if (!endpoint) this.unsent = [];
  }

  read(database: Database): Promise<void> {
    return this.reading.take(async () => {
      const { rows } = this;
      for (const { id, ...message } of await loadMessagesExcept(database, rows)) {
        const { type, createdAt, dataJson } = message;
        const data: unknown = JSON.parse(dataJson);
        const timestamp = createdAt.toISOString();
        rows.ids.push(id);
        if (rows.ids.length > OVERTAKERS_MAX)
          rows.through = Math.max(rows.through, rows.ids.shift()!);
        this.messages.push({ id: webhookId(message), type, timestamp, data } as Message);
        if (this.destination && (this.destination.types?.includes(type) ?? true))
          this.unsent.push({ message, error: null });
      }
    });
  }

  /** Sends those that have not been tried. Says whether there were any. */
  async send(): Promise<boolean> {
    const untried = this.unsent.filter(({ error }) => error === null);
    for (const one of untried) {
      const request = signedRequest(one.message, this.signers, new Date());
      const reply = await this.destination?.endpoint.post(request);
      one.error = reply ? errorOf(reply) : null;
    }
    const sent = new Set(untried.filter(({ error }) => error === null));
    this.unsent = this.unsent.filter((one) => !sent.has(one));
    return untried.length > 0;
  }

  retryFailed(): void {
    for (const one of this.unsent) one.error = null;
  }

  get failure(): string | null {
    const failed = this.unsent.find(({ error }) => error !== null);
    if (!failed) return null;
    return `Your webhook did not accept ${failed.message.type}. ${failed.error}`;
  }

  /** No read may overlap `emptyOutbox`, or it would bring old messages back. */
  clear(emptyOutbox: () => Promise<void>): Promise<void> {
    return this.reading.take(async () => {
      await emptyOutbox();
      this.messages = [];
      this.rows = { through: 0, ids: [] };
      this.unsent = [];
    });
  }
}
