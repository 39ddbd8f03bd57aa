import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { cpuMsOf } from './cpu.js';
import { until } from './interruption.js';

const STOP_MS_MAX = 20_000;

function memoryMb(pid, field) {
  if (process.platform !== 'linux') return undefined;
  const [, kibibytes] = new RegExp(`${field}:\\s*(\\d+)`).exec(
    readFileSync(`/proc/${pid}/status`, 'utf8'),
  );
  return (kibibytes * 1024) / 1e6;
}

/** Runs `work` while a server runs. `ready` matches its output once it listens, and finds the port. */
export async function withServer([program, ...args], { cwd, env, ready }, work) {
  const child = spawn(program, args, {
    cwd,
    env: { PATH: process.env.PATH, NODE_OPTIONS: process.env.NODE_OPTIONS, ...env },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  let output = '';
  const keep = (text) => (output += text);
  child.stdout.on('data', keep);
  child.on('error', (error) => (output += error.message));
  const closed = new Promise((resolve) => child.on('close', resolve));
  try {
    const [, port] = await until(`${program} listens`, () => {
      if (child.exitCode === null && child.signalCode === null) return ready.exec(output);
      throw new Error(`${[program, ...args].join(' ')} did not start.\n${output}`);
    });
    child.stdout.off('data', keep).resume();
    return await work({
      port: Number(port),
      pid: child.pid,
      cpuMs: () => cpuMsOf(child.pid),
      rssMb: () => memoryMb(child.pid, 'VmRSS'),
      peakRssMb: () => memoryMb(child.pid, 'VmHWM'),
    });
  } finally {
    child.kill('SIGTERM');
    const lastResort = setTimeout(() => child.kill('SIGKILL'), STOP_MS_MAX);
    await closed;
    clearTimeout(lastResort);
  }
}
