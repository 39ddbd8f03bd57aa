import { Injectable } from '@nestjs/common';
import { StartupError, type Queryable, type Transaction } from '@ledgerhook/platform';
import equal from 'fast-deep-equal';
import type { PolicyDocument } from './policy-schema.js';
import { Policy } from './policy.js';

export const LATEST_GENERATION = '(SELECT coalesce(max(generation), 0) FROM ledgerhook.policies)';

/** The policy in force is the newest in PostgreSQL, so processes agree during a rolling deploy. */
@Injectable()
export class Policies {
  private known = new Policy(0, null);

  async inForce(database: Queryable): Promise<Policy> {
    const [row] = await database.query<{ generation: number }>(
      `SELECT ${LATEST_GENERATION} AS generation`,
    );
    return this.ofGeneration(database, row!.generation);
  }

  async ofGeneration(database: Queryable, generation: number): Promise<Policy> {
    if (generation === this.known.generation) return this.known;
    const [row] = await database.query<{
      policy: PolicyDocument | null;
      cutoff: number | null;
      importing: boolean;
    }>(
      'SELECT policy, import_cutoff AS cutoff, importing FROM ledgerhook.policies WHERE generation = $1',
      [generation],
    );
    this.known = new Policy(generation, row?.policy ?? null, row?.cutoff, row?.importing);
    return this.known;
  }

  /** Needs the apply lock. `written` is null where the file is missing. */
  async install(
    tx: Transaction,
    written: PolicyDocument | null,
    fileName: string,
    now: Date,
  ): Promise<{ before: Policy; after: Policy }> {
    // Destinations decide no access, and their URLs can hold secrets.
    const document = written && { ...written, destinations: [], alerts: {} };
    const before = await this.inForce(tx);
    if (equal(before.document, document)) return { before, after: before };
    if (document === null) {
      throw new StartupError(
        `The policy file ${fileName} is missing, and this database has had one. Without it every ` +
          'plan would be lost: put it back, or point POLICY_FILE at it.',
      );
    }
    const after = new Policy(
      before.generation + 1,
      document,
      before.importCutoff,
      before.importing,
    );
    await insert(tx, after, now);
    return { before, after };
  }

  /** Needs the apply lock. As a new generation, it reaches every process and cache as a policy does. */
  async setImport(tx: Transaction, cutoff: number, importing: boolean, now: Date): Promise<void> {
    const { generation, document } = await this.inForce(tx);
    await insert(tx, new Policy(generation + 1, document, cutoff, importing), now);
  }
}

async function insert(
  tx: Transaction,
  { generation, document, importCutoff, importing }: Policy,
  now: Date,
): Promise<void> {
  await tx.query(
    `INSERT INTO ledgerhook.policies (generation, policy, import_cutoff, importing, installed_at)
     VALUES ($1, $2, $3, $4, $5)`,
    [generation, JSON.stringify(document), importCutoff, importing, now],
  );
}
