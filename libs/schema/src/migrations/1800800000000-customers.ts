import type { QueryRunner } from 'typeorm';
import { ForwardMigration } from './forward-migration.js';

const TABLES = `
CREATE TABLE ledgerhook.customers (
  id text COLLATE "C" PRIMARY KEY,
  metadata json,
  named_id text COLLATE "C",
  search_hashes text[] COLLATE "C" NOT NULL DEFAULT '{}',
  contact_from text COLLATE "C",
  contact_rank bigint NOT NULL DEFAULT 0,
  is_due_for_search boolean NOT NULL DEFAULT false
);

-- The search hashes need the payloads and a key, so a background job makes them.
INSERT INTO ledgerhook.customers (id, metadata, named_id, contact_from, is_due_for_search)
SELECT DISTINCT ON (payer) payer, metadata,
  metadata ->> (SELECT policy ->> 'customerKey' FROM ledgerhook.policies ORDER BY generation DESC LIMIT 1),
  CASE WHEN erased.id IS NULL THEN object.id END, erased.id IS NULL
FROM ledgerhook.stripe_objects object
  CROSS JOIN LATERAL (SELECT coalesce(customer_id, object.id) AS payer,
    CASE WHEN type = 'customer' THEN facts -> 'metadata' END AS metadata) own
  LEFT JOIN ledgerhook.erased_ids erased ON erased.id = payer
WHERE type IN ('customer', 'invoice', 'checkout.session')
ORDER BY payer, type <> 'customer', as_of DESC, object.id;

CREATE INDEX customers_named_id ON ledgerhook.customers (named_id) WHERE named_id IS NOT NULL;
CREATE INDEX customers_search_hashes ON ledgerhook.customers USING gin (search_hashes);
CREATE INDEX customers_due_for_search ON ledgerhook.customers (id) WHERE is_due_for_search;

CREATE TABLE ledgerhook.search_key (fingerprint text PRIMARY KEY, copies text[] NOT NULL);

-- Lets a lookup find a customer by their Accounts v2 id.
ALTER TABLE ledgerhook.access_sources ADD COLUMN payer_account text COLLATE "C";
CREATE INDEX access_sources_payer_account ON ledgerhook.access_sources (payer_account)
  WHERE payer_account IS NOT NULL;
`;

/** Gives each Stripe customer a record, by which search and operators' actions find it. */
export class Customers1800800000000 extends ForwardMigration {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(TABLES);
  }
}
