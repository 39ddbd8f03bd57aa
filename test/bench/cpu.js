// CPU time comes from /proc, so it is NaN off Linux.
import { readdirSync, readFileSync } from 'node:fs';

const MS_A_TICK = 10;

function statOf(pid) {
  try {
    const fields = readFileSync(`/proc/${pid}/stat`, 'utf8')
      .split(') ')
      .at(-1)
      .split(' ')
      .map(Number);
    // Its own user and system time, and those of its children that have ended.
    const ticks = fields[11] + fields[12] + fields[13] + fields[14];
    return { parent: fields[1], ms: ticks * MS_A_TICK };
  } catch {
    return undefined;
  }
}

export const cpuMsOf = (pid) => statOf(pid)?.ms ?? NaN;

/** The CPU time so far of the server that `pid` is one process of: its parent and all their children. */
export function serverCpuMs(pid) {
  const parent = statOf(pid)?.parent;
  if (parent === undefined) return NaN;
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map(statOf)
    .reduce((sum, stat) => sum + (stat?.parent === parent ? stat.ms : 0), cpuMsOf(parent));
}
