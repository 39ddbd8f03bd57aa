import { afterEach, expect, test } from '@jest/globals';
import { onNewDatabase, serve, stopProcesses } from '../support/process.js';
import { hasRedis, startRedis } from '../support/redis.js';
import { subscriptionEvent } from '../support/subscription-event.js';

const QUEUES = hasRedis ? ['PostgreSQL', 'Redis'] : ['PostgreSQL'];

let redis;

afterEach(async () => {
  await stopProcesses();
  await redis?.kill();
});

test.each(QUEUES)('an API and a worker start at once on a new database, on %s', async (queue) => {
  redis = queue === 'Redis' ? await startRedis() : undefined;
  const env = { ...(await onNewDatabase()), REDIS_URL: redis?.url };
  const [front, worker] = await Promise.all([
    serve({ env, role: 'api' }),
    serve({ env, role: 'worker' }),
  ]);
  expect(worker.stdout).toMatch(new RegExp(`Queue +${queue}`));

  await front.api.deliver(subscriptionEvent('split'));
  expect(await front.api.check('cus_split', 'prod_pro')).toMatchObject({ allowed: true });
  expect((await worker.api.request('/health/ready')).status).toBe(200);
  expect((await worker.api.post(subscriptionEvent('misdirected'))).status).toBe(404);

  expect(await Promise.all([front.stop(), worker.stop()])).toEqual([0, 0]);
  expect(front.stderr + worker.stderr).toBe('');
  expect(front.stdout + worker.stdout).not.toMatch(/"level":"(warn|error)"/);
});

test('what an API stores waits for a worker', async () => {
  const env = await onNewDatabase();
  const { api } = await serve({ env, role: 'api' });
  await api.accept(subscriptionEvent('waiting'));
  expect(await api.event('evt_waiting')).toMatchObject({ state: 'pending', attempts: [] });

  await serve({ env, role: 'worker' });
  await api.settled();
  expect(await api.check('cus_waiting', 'prod_pro')).toMatchObject({ allowed: true });
});
