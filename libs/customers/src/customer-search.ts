import { createHmac } from 'node:crypto';
import { Injectable, type OnModuleInit } from '@nestjs/common';
import { Database, distinct, type Queryable, type Transaction } from '@ledgerhook/platform';
import { Settings } from '@ledgerhook/settings';
import { findBySearchHash, saveSearchHashes } from './records.store.js';
import { openSearchKey } from './search-key.js';

const MATCHES_MAX = 200;
const HASH_BYTES = 16;

/** A customer's e-mail address and names, as one Stripe object showed them. */
export interface ContactSighting {
  customer: string;
  objectId: string;
  contact: string[];
  /** Of two sightings, the higher one counts. */
  rank: number;
}

/** Going through both cases makes "Straße" match "STRASSE". The dot is that of a Turkish İ. */
function normalized(text: string): string {
  const spaced = text.normalize('NFKC').trim().replaceAll(/\s+/g, ' ');
  return spaced.toLowerCase().replaceAll('\u0307', '').toUpperCase();
}

/** Finds customers by their exact e-mail address or name, of which it stores only keyed hashes. */
@Injectable()
export class CustomerSearch implements OnModuleInit {
  private key!: Buffer;

  constructor(
    private readonly database: Database,
    private readonly settings: Settings,
  ) {}

  async onModuleInit(): Promise<void> {
    this.key = await this.database.transaction((tx) => openSearchKey(tx, this.settings));
  }

  /** Needs the apply lock, so that it cannot undo an erasure. */
  record(tx: Transaction, sightings: readonly ContactSighting[]): Promise<void> {
    const newest = new Map(
      sightings.toSorted((a, b) => a.rank - b.rank).map((one) => [one.customer, one]),
    );
    return saveSearchHashes(
      tx,
      [...newest.values()].map(({ contact, ...sighting }) => ({
        ...sighting,
        hashes: distinct(contact.map((text) => this.hashOf(text))),
      })),
    );
  }

  /** The ids of up to 200 Stripe customers and guests. */
  find(database: Queryable, text: string): Promise<string[]> {
    return findBySearchHash(database, this.hashOf(text), MATCHES_MAX);
  }

  private hashOf(text: string): string {
    const digest = createHmac('sha256', this.key).update(normalized(text)).digest();
    return digest.toString('base64url', 0, HASH_BYTES);
  }
}
