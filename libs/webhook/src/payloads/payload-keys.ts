import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { Settings } from '@ledgerhook/settings';
import { pack, unpack, type Bodies } from './packed-payloads.js';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
// A batch's value names its own events.
const OF_A_BATCH = '';

/** Why a stored payload cannot be read. */
export interface Unavailable {
  cause: 'removed' | 'missing_key' | 'damaged';
  reason: string;
}

export const REMOVED: Unavailable = {
  cause: 'removed',
  reason: 'Retention has removed the payload.',
};

export const DAMAGED: Unavailable = {
  cause: 'damaged',
  reason: 'The payload was changed in the database.',
};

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

  /** Compression comes first, since encrypted bytes do not compress. */
  sealBatch(bodies: Bodies): Buffer {
    return this.seal(OF_A_BATCH, pack(bodies));
  }

  openBatch(value: Buffer, keyId: string | null): Bodies | Unavailable {
    const packed = this.open(OF_A_BATCH, value, keyId);
    try {
      return 'cause' in packed ? packed : unpack(packed);
    } catch {
      return DAMAGED;
    }
  }

  /** The event's id is authenticated too, so one event's bytes cannot pass for another's. */
  seal(eventId: string, plain: Buffer): Buffer {
    if (this.currentId === null) return plain;
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.keys.get(this.currentId)!, nonce);
    cipher.setAAD(Buffer.from(eventId));
    return Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  }

  open(eventId: string, payload: Buffer | null, keyId: string | null): Buffer | Unavailable {
    if (payload === null) return REMOVED;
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
      return DAMAGED;
    }
  }
}
