import { spawn } from 'node:child_process';

export interface Watchdog {
  /** Names the process to stop if ours ends, or none. */
  watch(pid: number | undefined): void;
  dismiss(): Promise<void>;
}

// A removal fails if PostgreSQL, which is still stopping, writes a file meanwhile.
const SCRIPT = `
while read -r line; do pid=$line; done
[ -z "$pid" ] || kill -INT "$pid"
[ -z "$1" ] || rm -rf "$1" || { sleep 1; rm -rf "$1"; }`;

/**
 * A shell that waits for our end of a pipe to close, then stops PostgreSQL and removes the folder,
 * if one is named. Unlike an exit handler, it also acts when a signal kills this process.
 */
export function startWatchdog(id: string, folder = ''): Watchdog {
  const shell = spawn('/bin/sh', ['-c', SCRIPT, `${id}-watchdog`, folder], {
    cwd: '/',
    env: { PATH: `/usr/bin:/bin:${process.env.PATH ?? ''}` },
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const ended = new Promise((resolve) => shell.on('exit', resolve).on('error', resolve));
  // If the shell is killed, the next start clears up in its place.
  shell.stdin.on('error', () => {});
  return {
    watch: (pid) => void shell.stdin.write(`${pid ?? ''}\n`),
    dismiss: async () => {
      shell.stdin.end();
      await ended;
    },
  };
}
