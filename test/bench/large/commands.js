import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { lookUp, timed } from '../calls.js';
import { runCommand } from '../ledgerhook.js';
import { attempt, expectEqual } from '../outcome.js';
import { formatted } from '../report.js';
import {
  checkEveryone,
  countOf,
  expectAccess,
  policyOf,
  say,
  scaled,
  seconds,
  serve,
  spread,
} from './site.js';
import { DAY } from './stories.js';

const day = (ago) => new Date(Date.now() - ago * DAY * 1000).toISOString().slice(0, 10);

export function commands(site) {
  const { people, veteran, dead } = site;
  const member = people.member(people.size - 1);
  const tries = scaled(site.run, 3, 1);
  const losers = (text) =>
    Number(/([\d,]+) would lose projects/.exec(text)?.[1].replaceAll(',', ''));
  writeFileSync(join(site.folder, 'next.yaml'), policyOf({ projects: 40 }));
  return serve(site, 'commands', async ({ port }) => {
    for (const [label, [args, isRight, count = tries]] of Object.entries({
      '--help': [['--help'], (text) => text.includes('serve')],
      status: [['status'], (text) => text.includes(`0 pending, ${dead} dead`)],
      explain: [['explain', member.id], (text) => text.includes(member.subscription)],
      'explain, ten-year customer': [
        ['explain', veteran.customer],
        (text) => text.includes(veteran.subscription),
      ],
      report: [
        ['report', '--from', day(31), '--to', day(0), '--format', 'json'],
        (text) => JSON.parse(text).to === day(0),
      ],
      replay: [['replay', member.event], (text) => text.includes(member.event)],
      doctor: [['doctor', '--json'], (text) => JSON.parse(text).ok],
      'policy check': [['policy', 'check', 'next.yaml'], (text) => losers(text) >= people.size, 1],
    })) {
      await attempt(`${site.name} ledgerhook ${label}`, async () => {
        const times = [];
        while (times.length < count) {
          const { value, ms } = await timed(() => runCommand(site, port, args));
          if (!isRight(value)) throw new Error(`It printed:\n${value}`);
          times.push(ms);
        }
        say(site, `ledgerhook ${label}`, spread(times));
      });
    }
  });
}

/** The erasures are made in the restored copy, which leaves a kept database as it was. */
export async function backup(site) {
  const { people, postgres, folder } = site;
  const file = join(folder, `${site.name}.gz`);
  const time = async (place, port, label, args) => {
    const { value, ms } = await timed(() => runCommand(place, port, args));
    say(site, `ledgerhook ${label}`, seconds(ms));
    return value;
  };
  await time(site, 0, 'backup', ['backup', file]);
  say(site, 'the backup', `${formatted(statSync(file).size / 2 ** 20)} MB`);
  await postgres.withNewDatabase(async (database) => {
    const copy = { ...site, database };
    await time(copy, 0, 'restore', ['restore', file]);
    expectEqual(
      'count of events',
      await countOf(copy, 'stripe_events'),
      await countOf(site, 'stripe_events'),
    );
    await serve(copy, 'restored', async ({ port }) => {
      for (const [index, label] of ['erase, the first', 'erase, the next'].entries()) {
        const { customer } = people.member(index);
        const text = await time(copy, port, label, ['erase', customer, '--note', 'A benchmark.']);
        if (!text.includes(`personal data of ${customer}`)) throw new Error(`It printed:\n${text}`);
      }
      await checkEveryone(port, people, site);
    });
  });
}

export async function startUp(site) {
  const member = site.people.member(0);
  const times = [];
  let rss;
  while (times.length < scaled(site.run, 3, 1)) {
    const startedAt = performance.now();
    await serve(site, 'start-up', async ({ port, rssMb }) => {
      expectAccess(await lookUp(port, member.id), member);
      times.push(performance.now() - startedAt);
      rss = rssMb();
    });
  }
  say(site, 'start-up, to the first answer', `${spread(times)}, RSS ${formatted(rss)} MB`);
}
