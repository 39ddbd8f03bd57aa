import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { Settings } from '@ledgerhook/settings';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

export interface StoredPayload {
  seq: number;
  eventId: string;
  /** Null once retention has removed it. */
  payload: Buffer | null;
  /** Null where it is not encrypted. */
  keyId: string | null;
}

/** Why a stored payload cannot be read. */
export interface Unavailable {
  cause: 'removed' | 'missing_key' | 'damaged';
  reason: string;
}

function missingKey(keyId: string): string {
  return `The payload is encrypted with key ${keyId}, which PAYLOAD_ENCRYPTION_KEY lacks. Put that key back in the list.`;
}

function idOf(key: Buffer): string {
  return createHmac('sha256', key).update('ledgerhook key id').digest('hex').slice(0, 12);
}

/** The first listed key encrypts, and every listed key decrypts. */
@Injectable()
export class PayloadKeys {
  /** Null where new payloads are stored as they came. */
  readonly currentId: string | null;
  readonly ids: string[];
  private readonly keys: Map<string, Buffer>;

  constructor({ payloadKeys }: Settings) {
    this.keys = new Map(payloadKeys.flatMap((key) => (key ? [[idOf(key), key]] : [])));
    this.ids = [...this.keys.keys()];
    this.currentId = payloadKeys[0] ? this.ids[0]! : null;
  }

  /** The event's id is authenticated too, so one event's bytes cannot pass for another's. */
  seal(eventId: string, plain: Buffer): Buffer {
    if (this.currentId === null) return plain;
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.keys.get(this.currentId)!, nonce);
    cipher.setAAD(Buffer.from(eventId));
    return Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  }

  open({ eventId, payload, keyId }: StoredPayload): Buffer | Unavailable {
    if (payload === null) return { cause: 'removed', reason: 'Retention has removed the payload.' };
    if (keyId === null) return payload;
    const key = this.keys.get(keyId);
    if (!key) return { cause: 'missing_key', reason: missingKey(keyId) };
    try {
      const decipher = createDecipheriv(CIPHER, key, payload.subarray(0, NONCE_BYTES), {
        authTagLength: TAG_BYTES,
      });
      decipher.setAAD(Buffer.from(eventId)).setAuthTag(payload.subarray(-TAG_BYTES));
      return Buffer.concat([
        decipher.update(payload.subarray(NONCE_BYTES, -TAG_BYTES)),
        decipher.final(),
      ]);
    } catch {
      return { cause: 'damaged', reason: 'The encrypted payload was changed in the database.' };
    }
  }
}
