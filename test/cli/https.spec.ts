import { execFile, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { connect, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { createServer } from 'node:tls';
import { promisify } from 'node:util';
import { afterEach, beforeAll, describe, expect, test } from '@jest/globals';
import { APP_KEY } from '../support/api.js';
import { sendingTo, startDestination } from '../support/destination.js';
import { perTest } from '../support/ledgerhook.js';
import { newFolder } from '../support/postgres.js';
import { onMigratedDatabase, serve, stopProcesses } from '../support/process.js';
import { subscriptionEvent } from '../support/subscription-event.js';
import { until } from '../support/wait.js';

const CLIENT = new URL('../../dist/libs/client/src/index.js', import.meta.url).href;
const SELF_SIGNED =
  'req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=loopback -addext subjectAltName=IP:127.0.0.1';
const hasOpenssl = spawnSync('openssl', ['version']).status === 0;
const execute = promisify(execFile);

const { own } = perTest();
afterEach(stopProcesses);

const folder = newFolder();
const [key, cert] = [join(folder, 'key.pem'), join(folder, 'cert.pem')];
const TRUSTING = { NODE_EXTRA_CA_CERTS: cert };

/** The same server, behind a proxy that speaks TLS. */
async function secured(plain: string) {
  const url = new URL(plain);
  const port = Number(url.port);
  const proxy = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (socket) =>
    pipeline(socket, connect(port, '127.0.0.1'), socket, () => {}),
  ).listen(0, '127.0.0.1');
  own(proxy, async () => proxy.close());
  await once(proxy, 'listening');
  return `https://127.0.0.1:${(proxy.address() as AddressInfo).port}${url.pathname}`;
}

// Node reads the authorities that it trusts at its start, so each side is a process of its own.
(hasOpenssl ? describe : describe.skip)('over HTTPS', () => {
  beforeAll(() => execute('openssl', [...SELF_SIGNED.split(' '), '-keyout', key, '-out', cert]));

  test('a message waits until its destination is trusted', async () => {
    const app = own(await startDestination(), (destination) => destination.close());
    const { policy, env: secret } = sendingTo({
      url: await secured(app.url),
      types: ['entitlements.changed'],
    });
    const cwd = newFolder();
    writeFileSync(join(cwd, 'ledgerhook.yaml'), policy);
    const env = { ...(await onMigratedDatabase()), ...secret };

    const wary = await serve({ cwd, env });
    await wary.api.deliver(subscriptionEvent('secure'));
    const attempt = await until(
      'the call has failed',
      async () => (await wary.api.list('deliveries'))[0]?.attempts[0],
    );
    expect(attempt.error).toBe('The call failed: DEPTH_ZERO_SELF_SIGNED_CERT.');
    await wary.stop();
    expect(app.calls).toEqual([]);

    await serve({ cwd, env: { ...env, ...TRUSTING } });
    await app.called(1);
    expect(app.calls[0]!.data).toMatchObject({ customer: 'cus_secure' });
  });

  test('the client takes an answer only from a service that it trusts', async () => {
    const { api } = await serve({ env: await onMigratedDatabase() });
    await api.deliver(subscriptionEvent('secure'));
    const url = await secured(api.url);
    const options = { url, apiKey: APP_KEY, whenUnreachable: 'deny', timeoutMs: 30_000 };
    const script = `
      import { LedgerhookClient } from ${JSON.stringify(CLIENT)};
      const client = new LedgerhookClient(${JSON.stringify(options)});
      console.log(JSON.stringify(await client.check('cus_secure', 'prod_pro')));`;
    const answer = async (env: NodeJS.ProcessEnv) =>
      JSON.parse(
        (await execute(process.execPath, ['--input-type=module', '-e', script], { env })).stdout,
      );

    expect(await answer(TRUSTING)).toMatchObject({ allowed: true, fallback: false });
    expect(await answer({})).toMatchObject({ allowed: false, reason: 'unreachable' });
  });
});
