import { hash } from 'node:crypto';
import type { Webhook } from 'standardwebhooks';
import { ONCE_ONLY_TYPES, type MessageType } from '../outbox.store.js';

export interface StoredMessage {
  type: MessageType;
  key: string;
  createdAt: Date;
}

export interface Envelope {
  headers: Record<string, string>;
  body: Buffer;
}

/**
 * A once-only fact that is found again after a restore from backup gets the id that it had. Other
 * keys may hold a sequence number, which a restore hands out again, so their moment goes in too.
 */
export function webhookId({ type, key, createdAt }: StoredMessage): string {
  const identity = ONCE_ONLY_TYPES.includes(type) ? key : `${key}@${createdAt.getTime()}`;
  return `msg_${hash('sha256', identity).slice(0, 32)}`;
}

export function signedEnvelope(
  message: StoredMessage & { dataJson: string },
  signers: readonly Webhook[],
  now: Date,
): Envelope {
  const { type, createdAt, dataJson } = message;
  const id = webhookId(message);
  const body = Buffer.from(
    `{"type":"${type}","timestamp":"${createdAt.toISOString()}","data":${dataJson}}`,
  );
  const headers = {
    'content-type': 'application/json',
    'content-length': String(body.length),
    'user-agent': 'Ledgerhook',
    'webhook-id': id,
    'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
    'webhook-signature': signers.map((signer) => signer.sign(id, now, body)).join(' '),
  };
  return { headers, body };
}
