import { describe, expect, test } from '@jest/globals';
import { Queue, Worker } from 'bullmq';
import { Redis } from 'ioredis';
import { MAINTENANCE } from '@ledgerhook/platform';
import { sendingTo, startDestination } from '../support/destination.js';
import { perTest } from '../support/ledgerhook.js';
import { freePort } from '../support/network.js';
import { ended, pass, shopsOn } from '../support/reconcile.js';
import { hasRedis } from '../support/redis.js';
import { newShop } from '../support/shop.js';
import { DAY, START, subscribed } from '../support/stripe.js';
import { until } from '../support/wait.js';

const harness = perTest();
const { start, beside, redis, own } = harness;
const withRedis = hasRedis ? test : test.skip;

function connect(url: string) {
  return own(new Redis(url, { maxRetriesPerRequest: null }), async (client) => client.disconnect());
}

describe('a job that Redis still holds swallows no work', () => {
  async function withForeignWorker(process: () => Promise<void>) {
    const { url } = await redis();
    const api = await start({ now: START, role: 'api', env: { REDIS_URL: url } });
    const options = { connection: connect(url), prefix: 'ledgerhook' };
    const queue = own(new Queue('stripe-events', options), (queue) => queue.close());
    const worker = own(new Worker('stripe-events', process, options), (worker) =>
      worker.close(true),
    );
    return { api, queue, worker };
  }

  withRedis('one that is active for good, as in a frozen worker', async () => {
    const { api, queue } = await withForeignWorker(() => new Promise(() => {}));
    const [first, second] = [subscribed(), subscribed()];
    await api.accept(first.activated);
    await until('its job is active', () => queue.getActiveCount());

    await beside(api, { role: 'worker' });
    await api.settled();
    await api.deliver(second.activated);
    await api.call(`/v1/admin/events/${first.activated.id}/replay`, { method: 'POST' });
    await api.settled();
    expect((await api.check(second.customer, 'sso')).allowed).toBe(true);
    expect((await api.event(first.activated.id)).attempts).toHaveLength(2);
    expect(await queue.getActiveCount()).toBeGreaterThan(0);
  });

  withRedis('one that failed and was kept', async () => {
    const { api, queue, worker } = await withForeignWorker(() => Promise.reject(new Error('No')));
    await api.accept(subscribed().activated);
    await until('it has failed', () => queue.getFailedCount());
    await worker.close();

    const { activated, customer } = subscribed();
    await api.accept(activated);
    await until('a new job is added all the same', () => queue.getWaitingCount());
    await beside(api, { role: 'worker' });
    await api.settled();
    expect((await api.check(customer, 'sso')).allowed).toBe(true);
  });
});

withRedis(
  'a dashboard sees the real work: named queues, and jobs that name their rows',
  async () => {
    const { url } = await redis();
    const destination = own(await startDestination(), (destination) => destination.close());
    const { policy, env } = sendingTo(destination);
    const ledgerhook = await start({ now: START, policy, env: { ...env, REDIS_URL: url } });
    await ledgerhook.deliver(subscribed().activated);

    for (const name of ['stripe-events', 'deliveries']) {
      const options = { connection: connect(url), prefix: 'ledgerhook' };
      const queue = own(new Queue(name, options), (queue) => queue.close());
      const job = await until(
        `a job of ${name} is done`,
        async () => (await queue.getCompleted())[0],
      );
      expect(job.data.ids.length).toBeGreaterThan(0);
      expect(job.returnvalue).not.toBeNull();
    }
  },
);

// Redis never comes back in these, so whatever waited for it would never end.
describe('neither a webhook nor a stop waits for Redis', () => {
  withRedis.each(['never there', 'killed', 'frozen'])('that is %s', async (fate) => {
    const server = fate === 'never there' ? null : await redis();
    const REDIS_URL = server?.url ?? `redis://127.0.0.1:${await freePort()}`;
    const ledgerhook = await start({ now: START, env: { REDIS_URL } });
    if (server) await ledgerhook.deliver(subscribed().activated);
    server?.signal(fate === 'killed' ? 'SIGKILL' : 'SIGSTOP');

    const { events, customer } = subscribed();
    await ledgerhook.deliverTogether(events);
    expect((await ledgerhook.check(customer, 'sso')).allowed).toBe(true);
    await ledgerhook.stop();
    await expect(ledgerhook.request('/health/live')).rejects.toThrow('fetch failed');
  });
});

withRedis(
  'the nightly run comes once, with two replicas, after Redis has lost its schedule',
  async () => {
    const { url } = await redis();
    const client = connect(url);
    const env = { REDIS_URL: url, RECONCILE_CRON: '0 3 * * *' };
    const { account, ledgerhook } = await shopsOn(harness)(newShop(), { env });
    const other = await beside(ledgerhook);
    await Promise.all([ledgerhook.restart(), other.restart()]);
    const schedules = () => client.zcard('ledgerhook:reconciliation:repeat');
    expect(await until('the schedule is in Redis', schedules)).toBe(1);
    await client.flushall();

    for (const night of [1, 2]) {
      pass(account, ledgerhook, DAY);
      await until(
        'the run is there',
        async () => (await other.list('reconciliations')).length >= night,
      );
      expect((await ended(other, night)).state).toBe('completed');
    }
    expect(await schedules()).toBe(0);
    expect(await other.list('reconciliations')).toHaveLength(2);
  },
);

test.each<[string, () => string]>([
  ['names no table', () => 'SELECT id FROM no_such_table'],
  // The joint query is canceled as it would be by a `statement_timeout`, which looks like an outage.
  ['is canceled', () => 'SELECT pg_sleep(1) IS NULL WHERE pg_cancel_backend(pg_backend_pid())'],
  ['throws', () => JSON.parse('{')],
])('the sweep finds the other due rows while one `due` %s', async (_, due) => {
  const { jobs } = (await start({ now: START }))['service']!;
  const handled: number[] = [];
  jobs.register({ queue: MAINTENANCE, name: 'broken', due, handle: async () => {} });
  // Nothing enqueues this one, so only the sweep can find it.
  jobs.register<number>({
    queue: MAINTENANCE,
    name: 'sound',
    due: () => `SELECT 7 WHERE ${handled.length === 0}`,
    handle: async (ids) => handled.push(...ids),
  });
  await until('the sound job has run', () => handled.length);
  expect(handled[0]).toBe(7);
});
