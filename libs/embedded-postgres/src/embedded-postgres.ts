import { randomBytes } from 'node:crypto';
import { closeSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { isRoot } from './accounts.js';
import { copyBinaries } from './binaries.js';
import { choosePrograms, type ProgramOptions } from './choose-programs.js';
import { createCluster, DATABASE_USER } from './cluster.js';
import { keptSecret, prepareDataDir } from './data-dir.js';
import { tryLock } from './file-lock.js';
import { hasCluster, prepareLayout, type DataLayout } from './layout.js';
import { readPidFile } from './pid-file.js';
import type { PostgresInstallation } from './program.js';
import { HOST, startServer } from './server.js';
import { startWatchdog } from './watchdog.js';

export interface EmbeddedPostgres {
  url: string;
  /** Shuts down fast and waits for the end. Safe to call more than once. */
  stop(): Promise<void>;
}

const PASSWORD_FILE = 'database-password';

// PostgreSQL resolves the real path of its own program, so root's copy has to lie where another
// account can reach it. /tmp is the last resort, as cleaners remove old files there.
const PUBLIC_FOLDERS = ['/var/cache', '/tmp'];

export async function startEmbeddedPostgres(
  dataDir: string,
  options: ProgramOptions & Pick<PostgresInstallation, 'settings'> = {},
): Promise<EmbeddedPostgres> {
  if (isRoot() && process.platform !== 'linux') {
    throw new Error('PostgreSQL does not run as root. Start without sudo, or set DATABASE_URL.');
  }
  const folder = prepareDataDir(dataDir);
  const layout = prepareLayout(folder);
  const ownerLock = tryLock(layout.ownerLock);
  if (ownerLock === undefined) {
    throw new Error(
      `Another Ledgerhook process is using ${folder}. Stop it, choose another DATA_DIR, ` +
        'or set DATABASE_URL to share one database between processes.',
    );
  }

  let installation: PostgresInstallation | undefined;
  const release = async (): Promise<void> => {
    if (installation) await uninstall(installation);
    closeSync(ownerLock);
  };
  try {
    const programs = choosePrograms(layout, options);
    const password = keptPassword(folder, layout);
    installation = { ...install(programs, layout), settings: options.settings };
    if (!existsSync(layout.cluster)) await createCluster(installation, password);
    const server = await startServer(installation);
    let stopped: Promise<void> | undefined;
    return {
      url: urlOf(password, server.port),
      stop: () => (stopped ??= server.stop().finally(release)),
    };
  } catch (error) {
    await release();
    throw error;
  }
}

/** Joins the server that a running Ledgerhook has in this folder, or starts it. Null if it has no data. */
export async function visitEmbeddedPostgres(
  dataDir: string,
  options: ProgramOptions = {},
): Promise<EmbeddedPostgres | null> {
  if (!hasCluster(dataDir)) return null;
  const layout = prepareLayout(dataDir);
  const ownerLock = tryLock(layout.ownerLock);
  if (ownerLock !== undefined) closeSync(ownerLock);
  const running = ownerLock === undefined ? readPidFile(layout.pidFile) : undefined;
  if (!running) return startEmbeddedPostgres(dataDir, options);
  return { url: urlOf(keptPassword(dataDir, layout), running.port), stop: () => Promise.resolve() };
}

// Without sslmode, a client would follow PGSSLMODE.
function urlOf(password: string, port: number): string {
  return `postgres://${DATABASE_USER}:${encodeURIComponent(password)}@${HOST}:${port}/postgres?sslmode=disable`;
}

function keptPassword(dataDir: string, layout: DataLayout): string {
  return keptSecret(dataDir, PASSWORD_FILE, () => {
    if (!existsSync(layout.cluster)) return randomBytes(24).toString('base64url');
    throw new Error(
      `${join(dataDir, PASSWORD_FILE)} is missing, and the database needs it. ` +
        `Restore that file, or move ${layout.home} away to start with an empty database.`,
    );
  }).value;
}

function install(
  programs: ReturnType<typeof choosePrograms>,
  layout: DataLayout,
): PostgresInstallation {
  if ('bin' in programs) return { layout, bin: programs.bin, watchdog: startWatchdog(layout.id) };
  const copy = copyBinaries(programs, isRoot() ? PUBLIC_FOLDERS : [layout.home], `${layout.id}-`);
  return { layout, bin: join(copy, 'bin'), copy, watchdog: startWatchdog(layout.id, copy) };
}

async function uninstall({ watchdog, copy }: PostgresInstallation): Promise<void> {
  await watchdog.dismiss();
  // The watchdog has done this, unless it was killed.
  if (copy) rmSync(copy, { recursive: true, force: true });
}
