import { createHmac, randomBytes } from 'node:crypto';
import { takeLock, type Transaction } from '@ledgerhook/platform';
import type { Settings } from '@ledgerhook/settings';
import equal from 'fast-deep-equal';
import { Column, Entity, PrimaryColumn } from 'typeorm';
import { resetSearchHashes } from './records.store.js';

// The search key is random, and is stored only in masked copies: one for each secret in the settings.
// A dump holds none of those secrets, so it cannot give the key. Any one secret opens it, so the
// others can be rotated freely.

@Entity('search_key')
class StoredKey {
  /** Tells the right key from a wrong one, and makes each key's masks differ. */
  @PrimaryColumn('text') fingerprint!: string;
  @Column('text', { array: true }) copies!: string[];
}

type Secret = string | Buffer;

function fingerprintOf(key: Buffer): string {
  return createHmac('sha256', key).update('ledgerhook search key').digest('hex');
}

/** Masking twice gives the key back. */
function masked(key: Buffer, fingerprint: string, secret: Secret): Buffer {
  const mask = createHmac('sha256', secret).update(`ledgerhook search key ${fingerprint}`).digest();
  return Buffer.from(key.map((byte, index) => byte ^ mask[index]!));
}

function opened({ fingerprint, copies }: StoredKey, secrets: Secret[]): Buffer | undefined {
  return copies
    .flatMap((copy) => secrets.map((one) => masked(Buffer.from(copy, 'hex'), fingerprint, one)))
    .find((key) => fingerprintOf(key) === fingerprint);
}

/** If every secret has changed at once, it makes a new key, and has all hashes made again. */
export async function openSearchKey(tx: Transaction, settings: Settings): Promise<Buffer> {
  const secrets = [
    ...settings.webhookSecrets,
    ...settings.appKeys,
    ...settings.operatorKeys.map(({ key }) => key),
    ...settings.payloadKeys.filter((key) => key !== null),
  ];
  await takeLock(tx, 'search key');
  const [stored] = await tx.repository(StoredKey).find();
  const kept = stored && opened(stored, secrets);
  const key = kept ?? randomBytes(32);
  if (stored && !kept) {
    await tx.repository(StoredKey).delete({ fingerprint: stored.fingerprint });
    await resetSearchHashes(tx);
  }
  const fingerprint = fingerprintOf(key);
  const copies = secrets.map((secret) => masked(key, fingerprint, secret).toString('hex')).sort();
  if (!equal(copies, stored?.copies))
    await tx.repository(StoredKey).upsert({ fingerprint, copies }, ['fingerprint']);
  return key;
}
