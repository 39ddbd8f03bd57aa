import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { admin, timed } from './calls.js';
import { sendEach } from './client.js';
import { interrupted } from './interruption.js';
import { withLargeAccount } from './large-account.js';
import { runCommand, withLedgerhook } from './ledgerhook.js';
import { readReconcileOptions } from './options.js';
import { startPostgres } from './postgres.js';
import { lookupRequest } from './requests.js';

const COMMANDS = { import: ['import'], full: ['reconcile', '--full'] };

async function timeRun(scope, place, { port, peakRssMb }, stripe) {
  stripe.calls.count = 0;
  const { ms } = await timed(() => runCommand(place, port, COMMANDS[scope]));
  const seconds = ms / 1000;
  const [run] = (await admin(port, 'reconciliations')).data;
  const { open, repaired } = run.differences;
  if (
    run.scope !== scope ||
    run.state !== 'completed' ||
    run.objects !== stripe.objects ||
    open + repaired > 0
  ) {
    throw new Error(`The run ended wrong: ${JSON.stringify(run)}`);
  }
  console.log(
    `${scope}: ${run.objects} objects in ${seconds.toFixed(1)} s, ` +
      `${(run.objects / seconds).toFixed()} a second, ` +
      `${((100 * stripe.calls.count) / run.objects).toFixed(3)} calls for each 100, ` +
      `peak RSS ${peakRssMb()?.toFixed() ?? '-'} MB`,
  );
}

function checkAccess(port, stripe, size) {
  const sample = Array.from({ length: 1000 }, (_, index) => Math.floor((index * size) / 1000));
  return sendEach(port, sample.map(stripe.customer).map(lookupRequest), (body) => {
    if (!JSON.parse(body).allowed) throw new Error(`A payer is locked out: ${body}`);
  });
}

async function measure({ subscriptions, profile }, folder, database) {
  await withLargeAccount(subscriptions, async (stripe) => {
    const env = {
      STRIPE_SECRET_KEY: 'sk_test_bench',
      STRIPE_API_BASE: stripe.url,
      STRIPE_CALLS_PER_SECOND: '99999',
      RECONCILE_CRON: 'off',
    };
    // A process for each, so that the peak memory is that run's own.
    for (const scope of Object.keys(COMMANDS)) {
      await withLedgerhook({ database, folder, env, profile, name: scope }, async (service) => {
        await timeRun(scope, { database, folder }, service, stripe);
        await checkAccess(service.port, stripe, subscriptions);
      });
    }
  });
}

const options = readReconcileOptions();
const folder = mkdtempSync(join(tmpdir(), 'ledgerhook-bench-'));
const postgres = await startPostgres(join(folder, 'postgres'));
try {
  await postgres.withNewDatabase((database) => measure(options, folder, database));
} catch (error) {
  if (!interrupted.aborted) console.error(`FAILED: ${error.message}`);
  process.exitCode = interrupted.aborted ? 130 : 1;
} finally {
  await postgres.stop();
  rmSync(folder, { recursive: true, force: true });
}
