import { Injectable } from '@nestjs/common';
import { DATABASE_HISTORY, type Queryable, type Transaction } from '@ledgerhook/platform';
import equal from 'fast-deep-equal';
import type { PolicyDocument } from './policy-schema.js';
import { Policy } from './policy.js';
import { StoredPolicy } from './stored-policy.entity.js';

export const LATEST_GENERATION = '(SELECT coalesce(max(generation), 0) FROM ledgerhook.policies)';

/** Identifies a `Policy`: the database's history, its document's generation, and the import's state. */
export type PolicyVersion = Pick<Policy, 'history' | 'generation' | 'importCutoff' | 'importing'>;

/** SQL for the `PolicyVersion` in force, which hot paths select along with their own data. */
export const POLICY_VERSION = `(SELECT json_build_object(
    'history', ${DATABASE_HISTORY}, 'generation', ${LATEST_GENERATION},
    'importCutoff', max(cutoff), 'importing', coalesce(bool_or(importing), false)
  ) FROM ledgerhook.import_state)`;

function isSameVersion(a: PolicyVersion, b: PolicyVersion): boolean {
  return (
    a.history === b.history &&
    a.generation === b.generation &&
    a.importCutoff === b.importCutoff &&
    a.importing === b.importing
  );
}

/** The policy in force is the newest in PostgreSQL, so processes agree during a rolling deploy. */
@Injectable()
export class Policies {
  private known = new Policy(0, null);

  async inForce(database: Queryable): Promise<Policy> {
    const [row] = await database.query<{ version: PolicyVersion }>(
      `SELECT ${POLICY_VERSION} AS version`,
    );
    return this.ofVersion(database, row!.version);
  }

  async ofVersion(database: Queryable, version: PolicyVersion): Promise<Policy> {
    if (isSameVersion(version, this.known)) return this.known;
    const { history, generation, importCutoff, importing } = version;
    const stored = await database.repository(StoredPolicy).findOneBy({ generation });
    this.known = new Policy(generation, stored?.document ?? null, importCutoff, importing, history);
    return this.known;
  }

  /** Needs the apply lock. The same document stays the same generation. */
  async install(
    tx: Transaction,
    document: PolicyDocument,
    now: Date,
  ): Promise<{ before: Policy; after: Policy }> {
    const before = await this.inForce(tx);
    if (equal(before.document, document)) return { before, after: before };
    const after = new Policy(
      before.generation + 1,
      document,
      before.importCutoff,
      before.importing,
      before.history,
    );
    await tx.repository(StoredPolicy).insert({
      generation: after.generation,
      document,
      installedAt: now,
    });
    return { before, after };
  }
}

/** Reads only the table of policies, so it also works on a database that awaits its migrations. */
export async function loadPolicyDocument(database: Queryable): Promise<PolicyDocument | null> {
  const [newest] = await database
    .repository(StoredPolicy)
    .find({ order: { generation: 'DESC' }, take: 1 });
  return newest?.document ?? null;
}
