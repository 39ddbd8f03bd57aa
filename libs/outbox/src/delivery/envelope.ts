import { hash } from 'node:crypto';
import type { Webhook } from 'standardwebhooks';
import { ONCE_ONLY_TYPES, type MessageType } from '../outbox.store.js';

export interface StoredMessage {
  type: MessageType;
  key: string;
  createdAt: Date;
}

export type OutgoingMessage = StoredMessage & { dataJson: string };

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

export function jsonEnvelope(json: string): Envelope {
  const body = Buffer.from(json);
  const headers = {
    'content-type': 'application/json',
    'content-length': String(body.length),
    'user-agent': 'Ledgerhook',
  };
  return { headers, body };
}

export function signedEnvelope(
  message: OutgoingMessage,
  signers: readonly Webhook[],
  now: Date,
): Envelope {
  const { type, createdAt, dataJson } = message;
  const id = webhookId(message);
  const { headers, body } = jsonEnvelope(
    `{"type":"${type}","timestamp":"${createdAt.toISOString()}","data":${dataJson}}`,
  );
  headers['webhook-id'] = id;
  headers['webhook-timestamp'] = String(Math.floor(now.getTime() / 1000));
  headers['webhook-signature'] = signers.map((signer) => signer.sign(id, now, body)).join(' ');
  return { headers, body };
}
