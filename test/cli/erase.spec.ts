import { afterEach, expect, it } from '@jest/globals';
import { KEYS } from '../support/api.js';
import { columnsHolding, newKey } from '../support/data.js';
import { onMigratedDatabase, run, serve, stopProcesses } from '../support/process.js';
import { subscribed } from '../support/stripe.js';

afterEach(stopProcesses);

const erase = (url: string, id: string) => run(['erase', id, '--url', url], { env: KEYS });

it('erases through the running service, and says when it knows no such customer', async () => {
  const { events, customer } = subscribed();
  const env = await onMigratedDatabase();
  const { api } = await serve({ env });
  await api.deliverTogether(events);

  expect((await erase(api.url, 'a/typo')).stdout).toContain(
    'No Stripe customer is known as a/typo',
  );
  expect(await columnsHolding(env.DATABASE_URL, /@example\.com/)).not.toEqual([]);
  expect(await erase(api.url, customer)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(customer),
  });
  expect(await columnsHolding(env.DATABASE_URL, /@example\.com/)).toEqual([]);
});

it('does not claim success while a key is missing, which the log names too', async () => {
  const { events, customer } = subscribed();
  const env = await onMigratedDatabase();
  const keyed = await serve({ env: { ...env, PAYLOAD_ENCRYPTION_KEY: newKey() } });
  await keyed.api.deliverTogether(events);
  await keyed.stop();

  const keyless = await serve({ env });
  expect(keyless.stdout).toMatch(/PAYLOAD_ENCRYPTION_KEY lacks the key [\da-f]{12}\./);
  expect(await erase(keyless.api.url, customer)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Not finished'),
  });
});
