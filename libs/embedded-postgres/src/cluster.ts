import { closeSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { handOver, initdbAccount, pathFromInside } from './accounts.js';
import { syncFolder } from './data-dir.js';
import { runProgram, type PostgresInstallation } from './program.js';
import { takeOver } from './take-over.js';

export const DATABASE_USER = 'ledgerhook';

/** Builds the cluster in a draft folder, so that a kill leaves either all of it or none. */
export async function createCluster(
  installation: PostgresInstallation,
  password: string,
): Promise<void> {
  const { layout } = installation;
  const draft = layout.clusterDraft;
  const folder = join(draft, 'data');
  const account = initdbAccount();
  // An initdb that outlived an earlier start must be gone before its draft is removed.
  closeSync(await takeOver(layout));
  rmSync(draft, { recursive: true, force: true });
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeFileSync(join(draft, 'password'), password, { mode: 0o600 });
    handOver(draft, account);
    const args = [
      `--pgdata=${pathFromInside(folder)}`,
      `--username=${DATABASE_USER}`,
      `--pwfile=${pathFromInside(folder)}/../password`,
      '--auth=scram-sha-256',
      '--encoding=UTF8',
      '--locale=C',
      // Every commit waits while a new WAL file is filled with zeros: 30 ms for the usual 16 MB.
      '--wal-segsize=2',
      ...(installation.settings?.fsync === 'off' ? ['--no-sync'] : []),
    ];
    const serverLock = await takeOver(layout);
    const initdb = runProgram(installation, 'initdb', { args, folder, account, serverLock });
    const failure = await initdb.failure;
    if (failure) {
      throw new Error(
        `The embedded PostgreSQL could not be set up. Fix the cause below, or set DATABASE_URL.\n${failure}`,
      );
    }
    renameSync(folder, layout.cluster);
    syncFolder(layout.home);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}
