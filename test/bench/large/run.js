import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { timed } from '../calls.js';
import { untilApplied } from '../ledgerhook.js';
import { nowSeconds } from '../load.js';
import { readLargeOptions } from '../options.js';
import { attempt, inScratchFolder } from '../outcome.js';
import { startPostgres } from '../postgres.js';
import { formatted, machine } from '../report.js';
import { batch, client, credits, guard, memory, ofrep, pages, past, uncached } from './asking.js';
import { browser } from './browser.js';
import { duplicates, outbox, policyChange, replay } from './bulk.js';
import { backup, commands, startUp } from './commands.js';
import { consoleRoutes } from './console.js';
import { fill, peopleOf } from './fill.js';
import { actions, views } from './operating.js';
import { backlog, workers } from './roles.js';
import { sameWork } from './same-work.js';
import { forgetDestinations, FULL_SIZE, PATIENTLY, scaled, serve, untilSwept } from './site.js';
import { statement } from './statements.js';
import { DAY } from './stories.js';

const SMALL_EVENTS = 18_000;

const ON_LARGE = { 'same-work': sameWork, console: consoleRoutes, browser };
const WIDE = {
  uncached,
  memory,
  past,
  batch,
  credits,
  pages,
  actions,
  views,
  duplicates,
  outbox,
  replay,
  client,
  guard,
  ofrep,
  commands,
  'start-up': startUp,
  statement,
  backup,
  'policy-change': policyChange,
};
// These add only their own cost to what other parts compare.
const ONLY_ON_LARGE = ['client', 'guard', 'ofrep'];
const ON_EMPTY = { backlog, workers };

/** `save` is told whenever a part changes what a later run must know. */
function siteOf(base, known, save = () => {}) {
  const site = { ...base, ...known, people: peopleOf(known) };
  site.remember = (changes) => {
    Object.assign(site, changes);
    save(Object.assign(known, changes));
  };
  return site;
}

async function openLarge(base, kept, save) {
  const { postgres } = base;
  if (!kept) {
    const empty = { ...base, name: 'large', database: await postgres.create('large') };
    const known = await fill(empty);
    save(known);
    return siteOf(empty, known, save);
  }
  if (nowSeconds() - kept.filledAt > DAY) {
    throw new Error(
      'The kept database is over a day old, and its customers are lapsing. Remove its folder.',
    );
  }
  const site = siteOf({ ...base, name: 'large', database: postgres.named('large') }, kept, save);
  // An earlier run may have been cut off.
  await forgetDestinations(site);
  const settle = ({ port }) => untilApplied(port, PATIENTLY).then(() => untilSwept(site));
  await serve({ ...site, profile: undefined }, 'settling', settle);
  return site;
}

async function openSmall(base) {
  const database = await base.postgres.create('small');
  const empty = { ...base, name: 'small', database, events: scaled(base, SMALL_EVENTS) };
  return siteOf(empty, await fill({ ...empty, profile: undefined }, { quietly: true }));
}

/** Says how long each part took, so that the next run can be planned. */
async function runPart(name, work) {
  const { value, ms } = await timed(() => attempt(name, work));
  console.log(`-- ${name} took ${formatted(ms / 1000)} s`);
  return value;
}

async function runParts(base, only, open) {
  const chosen = (parts, group) =>
    Object.entries(parts).filter(([name]) => !only || only.includes(name) || only.includes(group));
  const [onLarge, wide] = [chosen(ON_LARGE), chosen(WIDE, 'wide')];
  const needsLarge = onLarge.length + wide.length > 0 || only.includes('fill');
  const large = needsLarge && (await runPart('fill', open));
  if (large) {
    for (const [name, part] of onLarge) await runPart(name, () => part(large));
    const compared = wide.map(([name]) => name).filter((name) => !ONLY_ON_LARGE.includes(name));
    const small = compared.length > 0 && (await runPart('small fill', () => openSmall(base)));
    for (const [name, part] of wide) {
      for (const site of small && compared.includes(name) ? [small, large] : [large]) {
        await runPart(`${site.name} ${name}`, () => part(site));
      }
    }
  }
  for (const [name, part] of chosen(ON_EMPTY)) await runPart(name, () => part(base));
}

async function main({ keep, only, rounds, profile, ...options }, folder) {
  const home = keep ?? folder;
  mkdirSync(home, { recursive: true });
  // Written only once the fill is whole.
  const file = join(home, 'filled.json');
  const kept = existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined;
  const events = options.events ?? kept?.events ?? FULL_SIZE;
  if (kept && kept.events !== events)
    throw new Error(`${home} was filled with --events ${kept.events}.`);

  const postgres = await startPostgres(join(home, 'postgres'));
  try {
    console.log(`${machine()}, Node ${process.versions.node}, ${await postgres.describe()}`);
    console.log(`Size: ${formatted(events)} events${kept ? ', as kept' : ''}`);
    // `run` sizes the work, so that the small database and the large one are given the same.
    const base = { postgres, folder, profile, rounds, events, run: { events } };
    const save = (known) => writeFileSync(file, JSON.stringify(known));
    await runParts(base, only, () => openLarge(base, kept, save));
  } finally {
    await postgres.stop();
  }
}

const options = readLargeOptions([
  'fill',
  ...Object.keys(ON_LARGE),
  'wide',
  ...Object.keys(ON_EMPTY),
  ...Object.keys(WIDE),
]);
await inScratchFolder((folder) => main(options, folder));
