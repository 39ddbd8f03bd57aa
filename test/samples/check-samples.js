import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Tally, withService } from '../support/standalone.js';
import { checkApiCalls } from './api-calls.js';
import { assertShows } from './assertions.js';
import {
  expectedEvent,
  expectedLookups,
  expectedObjects,
  expectedTrials,
  idOf,
} from './expectations.js';
import { serveRecordings } from './recorded-stripe.js';
import { checkRedaction } from './redaction.js';
import { readSample, sampleFiles, shuffled, tagged } from './samples.js';

const MAIN = fileURLToPath(new URL('../../dist/bundle/main.js', import.meta.url));
const SEEDS = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10];

async function assertAnswers(service, lookups) {
  for (const { customer, feature, at, answer } of lookups) {
    assertShows(await service.lookUp(customer, feature, at), answer);
  }
}

async function checkAlone(service, event) {
  const stored = await service.deliver(event);
  assertShows(stored, expectedEvent(event));
  checkRedaction(event, (await service.admin(`events/${event.id}/payload`)).payload);
  if (stored.state !== 'processed') return;
  for (const expected of expectedObjects(event)) {
    assertShows(await service.admin(`objects/${expected.id}`), expected);
  }
  await assertAnswers(service, expectedLookups(event));
}

/** The events of each folder in which one customer both completed a checkout and began a trial. */
function trialCheckouts(samples) {
  const folders = new Map();
  for (const { file, event } of samples.filter(({ isDelivery }) => isDelivery)) {
    folders.set(dirname(file), [...(folders.get(dirname(file)) ?? []), event]);
  }
  return [...folders].filter(([, events]) => {
    const checkouts = events.filter(({ type }) => type === 'checkout.session.completed');
    return expectedTrials(events).some(({ customer }) =>
      checkouts.some(({ data }) => idOf(data.object.customer) === customer),
    );
  });
}

async function checkTogether(service, originals, tag, seed) {
  const events = originals.map((event, index) => tagged(event, tag, `evt_${tag}_${index}`));
  for (const event of shuffled(events, seed)) {
    assertShows(await service.deliver(event), expectedEvent(event));
  }
  await assertAnswers(service, expectedTrials(events));
}

async function checkFolder(folder, cwd, tally) {
  const samples = [];
  const files = sampleFiles(folder);
  assert(files.length > 0, `There is no .json file below ${folder}.`);
  for (const file of files) {
    try {
      samples.push(readSample(folder, file));
    } catch (error) {
      tally.fail(file, error);
    }
  }
  const accounts = [...new Set(samples.flatMap(({ event }) => event.account ?? []))].join(',');
  console.log(`${files.length} files; connected accounts: ${accounts || 'none'}`);

  const env = { STRIPE_CONNECTED_ACCOUNTS: accounts };
  await withService([process.execPath, MAIN, 'serve'], { cwd, env }, async (service) => {
    for (const [index, { file, event }] of samples.entries()) {
      await tally.check(file, () =>
        checkAlone(service, tagged(event, `f${index}`, `evt_f${index}`)),
      );
    }
    for (const [index, [name, events]] of trialCheckouts(samples).entries()) {
      const customers = new Set(expectedTrials(events).map(({ customer }) => customer));
      console.log(`${name}: a checkout; ${customers.size} trials, in ${SEEDS.length} orders`);
      for (const seed of SEEDS) {
        await tally.check(`${name}, shuffled by seed ${seed}`, () =>
          checkTogether(service, events, `c${index}s${seed}`, seed),
        );
      }
    }
  });
  const replies = samples.filter(({ isDelivery }) => !isDelivery);
  await checkReplies(
    replies.map(({ event }) => event.data.object),
    mkdtempSync(join(cwd, 'with-key-')),
    tally,
  );
}

async function checkReplies(recordings, cwd, tally) {
  const stripe = await serveRecordings(recordings);
  const env = {
    STRIPE_SECRET_KEY: 'rk_test_samples',
    STRIPE_API_BASE: stripe.url,
    STRIPE_CALLS_PER_SECOND: '1000',
    RECONCILE_CRON: 'off',
  };
  await withService([process.execPath, MAIN, 'serve'], { cwd, env }, (service) =>
    checkApiCalls(service, stripe, recordings, tally),
  ).finally(stripe.close);
}

const tally = new Tally();
const cwd = mkdtempSync(join(tmpdir(), 'ledgerhook-samples-'));
try {
  assert.equal(process.argv.length, 3, 'Usage: npm run check:samples -- FOLDER');
  // npm runs scripts in the project's root, wherever the command was typed.
  await checkFolder(resolve(process.env.INIT_CWD ?? '.', process.argv[2]), cwd, tally);
} catch (error) {
  tally.fail('the samples', error);
} finally {
  rmSync(cwd, { recursive: true, force: true });
}
tally.close();
