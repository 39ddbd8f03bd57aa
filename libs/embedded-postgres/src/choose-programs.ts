import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { findBinaryPackage, type BinaryPackage } from './binaries.js';
import type { DataLayout } from './layout.js';
import { findMachinePostgres, postgresIn, type MachinePostgres } from './machine-postgres.js';

export interface ProgramOptions {
  /** The folder that POSTGRES_BIN names. */
  bin?: string | null;
}

function packageIfInstalled(): BinaryPackage | undefined {
  try {
    return findBinaryPackage();
  } catch {
    return undefined;
  }
}

/**
 * POSTGRES_BIN, else the machine's own PostgreSQL, else the npm package. Data that exists opens
 * only with its own major version, so then the first of that version is taken.
 */
export function choosePrograms(
  { cluster }: DataLayout,
  { bin }: ProgramOptions,
): MachinePostgres | BinaryPackage {
  const versionFile = join(cluster, 'PG_VERSION');
  const needed = existsSync(versionFile) ? readFileSync(versionFile, 'utf8').trim() : null;
  const own = bin ? postgresIn(bin) : findMachinePostgres(needed);
  if (needed === null) return own ?? findBinaryPackage();
  const chosen = own ?? packageIfInstalled();
  if (chosen?.majorVersion === needed) return chosen;
  const found = bin
    ? `POSTGRES_BIN holds ${own!.majorVersion}`
    : 'this machine has no such version';
  throw new Error(
    `${cluster} holds data of PostgreSQL ${needed}, and ${found}. Install PostgreSQL ${needed} and ` +
      'set POSTGRES_BIN to the folder of its programs, or choose another DATA_DIR.',
  );
}
