import type { Transaction } from '@ledgerhook/platform';
import type { AccessWindow } from '../lookup/answers.js';

export interface CustomerAccess {
  id: string;
  version: number;
  /** A digest of the access that the last message told of. */
  announced: string | null;
}

/** What the service decided at the time. It is never changed, whatever it learns later. */
export interface Decision {
  customer: string;
  version: number;
  generation: number;
  evidence: string[];
  windows: AccessWindow[];
}

export function loadCustomerAccess(
  tx: Transaction,
  customers: readonly string[],
): Promise<CustomerAccess[]> {
  return tx.query(
    'SELECT customer AS id, version, announced FROM ledgerhook.customer_access WHERE customer = ANY($1)',
    [customers],
  );
}

export async function saveDecisions(
  tx: Transaction,
  customers: readonly CustomerAccess[],
  decisions: readonly Decision[],
  now: Date,
): Promise<void> {
  await tx.query(
    `WITH versions AS (
       INSERT INTO ledgerhook.customer_access (customer, version, announced)
       SELECT * FROM json_to_recordset($1) AS customer(id text, version bigint, announced text)
       ON CONFLICT (customer) DO UPDATE SET version = excluded.version, announced = excluded.announced
     )
     INSERT INTO ledgerhook.access_decisions (customer, version, generation, evidence, windows, decided_at)
     SELECT *, $3 FROM json_to_recordset($2)
       AS decision(customer text, version bigint, generation int, evidence json, windows json)`,
    [JSON.stringify(customers), JSON.stringify(decisions), now],
  );
}
