import { sendEach } from './client.js';
import { webhookRequest } from './requests.js';
import { percentile } from './statistics.js';

/** One side's turn in one round. */
export function measure(side, turn) {
  const { load, database } = turn;
  return side.run(turn, async (service) => {
    await sendEach(service.port, load.warmUpBodies.map(webhookRequest));
    await service.untilApplied();
    const requests = load.bodies.map(webhookRequest);
    await database.query('CHECKPOINT');
    const bytesBefore = await database.bytes();

    const answerMs = [];
    const { startedAt } = await sendEach(service.port, requests, (_body, _index, ms) =>
      answerMs.push(ms),
    );
    await service.untilApplied();
    const seconds = (performance.now() - startedAt) / 1000;

    return {
      eventsPerSecond: requests.length / seconds,
      p50Ms: percentile(answerMs, 50),
      p99Ms: percentile(answerMs, 99),
      bytesPerEvent: ((await database.bytes()) - bytesBefore) / requests.length,
      ...(await service.checkFinalState()),
      ...(await service.measureLookups()),
      peakRssMb: service.peakRssMb(),
    };
  });
}
