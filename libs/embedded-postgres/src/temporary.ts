import { randomUUID } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startEmbeddedPostgres } from './embedded-postgres.js';
import { startWatchdog } from './watchdog.js';

export interface TemporaryPostgres {
  ready: Promise<{ url: string }>;
  /** May be called before it is ready. */
  remove(): Promise<void>;
}

/** A PostgreSQL that never waits for the disk, and whose data is deleted however this process ends. */
export function startTemporaryPostgres(bin: string | undefined): TemporaryPostgres {
  const name = `ledgerhook-sandbox-${randomUUID()}`;
  const folder = join(tmpdir(), name);
  const remover = startWatchdog(name, folder);
  const ready = (async (): ReturnType<typeof startEmbeddedPostgres> => {
    mkdirSync(folder, { mode: 0o700 });
    return startEmbeddedPostgres(folder, { bin, settings: { fsync: 'off' } });
  })();
  // The caller may look at a failure only later.
  const started = ready.catch(() => null);
  return {
    ready,
    async remove() {
      await (await started)?.stop();
      await remover.dismiss();
    },
  };
}
