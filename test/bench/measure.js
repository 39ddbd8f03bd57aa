import { setTimeout as sleep } from 'node:timers/promises';
import { sendEach } from './client.js';
import { webhookRequest } from './requests.js';
import { percentile } from './statistics.js';

const QUIET = { overMs: 250, cpuMsMax: 30, triesMax: 20 };

/** Gives the CPU times once they have stopped growing, so that work that is put off counts too. */
async function cpuMsWhenQuiet(service, database) {
  const read = () => ({
    node: service.cpuMs(),
    postgres: database.cpuMs(),
    redis: service.redisCpuMs?.(),
  });
  let last = read();
  for (let tries = 0; tries < QUIET.triesMax; tries++) {
    await sleep(QUIET.overMs);
    const before = last;
    last = read();
    if (!(last.node + last.postgres - before.node - before.postgres > QUIET.cpuMsMax)) break;
  }
  return last;
}

/** One side's turn in one round. */
export function measure(side, turn) {
  const { load, database, withLookups } = turn;
  return side.run(turn, async (service) => {
    await sendEach(service.port, load.earlierBodies.map(webhookRequest));
    await service.untilApplied();
    const requests = load.bodies.map(webhookRequest);
    await database.query('CHECKPOINT');
    const cpuBefore = await cpuMsWhenQuiet(service, database);
    const bytesBefore = await database.bytes();

    const answerMs = [];
    const { startedAt } = await sendEach(service.port, requests, (_body, _index, ms) =>
      answerMs.push(ms),
    );
    await service.untilApplied();
    const seconds = (performance.now() - startedAt) / 1000;

    const cpuAfter = await cpuMsWhenQuiet(service, database);
    const microsIn = (part) => ((cpuAfter[part] - cpuBefore[part]) * 1000) / requests.length;
    return {
      eventsPerSecond: requests.length / seconds,
      p50Ms: percentile(answerMs, 50),
      p99Ms: percentile(answerMs, 99),
      nodeMicros: microsIn('node'),
      postgresMicros: microsIn('postgres'),
      redisMicros: microsIn('redis'),
      bytesPerEvent: ((await database.bytes()) - bytesBefore) / requests.length,
      ...(await service.checkFinalState()),
      ...(withLookups && (await service.measureLookups())),
      peakRssMb: service.peakRssMb(),
    };
  });
}
