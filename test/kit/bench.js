// Times what a test file waits for. `npm run bench:kit -- STARTS` sets how often it starts; 5 by default.
import assert from 'node:assert/strict';
import { cpus } from 'node:os';
import { startLedgerhook } from '../../dist/libs/testing/src/index.js';

const STARTS = Number(process.argv[2] ?? 5);
const TESTS_PER_START = 5;
const policy = new URL('../../ledgerhook.example.yaml', import.meta.url);
const times = new Map();

async function timed(name, work) {
  const startedAt = performance.now();
  const result = await work();
  times.set(name, [...(times.get(name) ?? []), performance.now() - startedAt]);
  return result;
}

for (let start = 0; start < STARTS; start++) {
  const billing = await timed('start', () => startLedgerhook({ policy }));
  const credits = () => billing.client.balance('acme', 'api_calls');
  for (let test = 0; test < TESTS_PER_START; test++) {
    await timed('subscribe', () => billing.subscribe('acme', 'pro'));
    await timed('renew', () => billing.renew('acme'));
    await timed('advance a year', () => billing.advance('1y 3d'));
    assert.equal(await credits(), 14_000);
    await timed('reset', () => billing.reset());
    assert.equal(await credits(), 0);
  }
  await timed('stop', () => billing.stop());
}

console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}`);
const rows = [...times].map(([name, all]) => {
  const sorted = all.map(Math.round).sort((a, b) => a - b);
  const median = sorted[Math.floor(sorted.length / 2)];
  return [name, { runs: all.length, 'median ms': median, 'slowest ms': sorted.at(-1) }];
});
console.table(Object.fromEntries(rows));
