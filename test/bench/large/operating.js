// What operators change, and what they read by SQL.
import { randomUUID } from 'node:crypto';
import { admin, adminDelete, lookUp, timed } from '../calls.js';
import { CREDITS } from '../load.js';
import { attempt, expectEqual, expectThat } from '../outcome.js';
import { formatted } from '../report.js';
import { say, serve, spread } from './site.js';

const TRIES = 5;
const LINKS_MAX = 10_000;
const note = 'A benchmark.';

function timeTries(site, label, work, isRight, tries = TRIES) {
  return attempt(`${site.name} ${label}`, async () => {
    const times = [];
    while (times.length < tries) {
      const { value, ms } = await timed(() => work(times.length));
      expectThat(isRight, value);
      times.push(ms);
    }
    say(site, label, spread(times));
  });
}

const changes = ({ effect }) => effect.changed > 0;

/** Stored customers get dry runs, or get each change undone, so that later parts find them as they were. */
export function actions(site) {
  const plain = site.people.sample(site.people.size).filter(({ kind }) => kind === 'plain');
  const guests = Array.from({ length: TRIES }, () => `guest_${randomUUID()}`);
  const moved = (turn) => `${guests[turn]}_2`;
  return serve(site, 'actions', async ({ port }) => {
    const post = (label, toRequest, isRight = changes, tries) =>
      timeTries(site, label, (turn) => admin(port, ...toRequest(turn)), isRight, tries);

    await post('a grant', (turn) => ['grants', { customer: guests[turn], plan: 'pro', note }]);
    await post(
      'an adjustment',
      (turn) => [`customers/${guests[turn]}/credits/api_calls/adjustments`, { amount: 5, note }],
      ({ balance }) => balance === 5,
    );
    await post('a merge', (turn) => [
      `customers/${guests[turn]}/merge`,
      { into: moved(turn), note },
    ]);
    expectEqual('reason after a merge', (await lookUp(port, moved(0))).reason, 'grant');

    for (const [name, { customer }] of Object.entries({
      ordinary: plain.at(-1),
      'ten years': site.veteran,
      busy: site.busy,
    })) {
      const features = { projects: 999 };
      await post(`custom limits, dry run, ${name}`, () => [
        'grants?dryRun=true',
        { customer, features, note },
      ]);
      const suspendAndLift = async () => {
        const suspension = await admin(port, 'suspensions', { customer, note });
        await adminDelete(port, `suspensions/${suspension.id}`);
        return suspension;
      };
      await timeTries(site, `a suspension and its lift, ${name}`, suspendAndLift, changes);
    }

    for (const count of [1, Math.min(LINKS_MAX, plain.length)]) {
      const links = plain
        .slice(0, count)
        .map(({ customer, index }) => ({ stripeId: customer, customer: `linked_${index}` }));
      await post(
        `${formatted(count)} linked at once, dry run`,
        () => ['links?dryRun=true', { links }],
        ({ linked }) => linked === count,
        count === 1 ? TRIES : 1,
      );
    }
  });
}

/** Each view is read for one customer, as a join does, and whole, as a BI tool does. */
export async function views(site) {
  const members = site.people.sample(TRIES);
  const client = await site.database.connect();
  const count = async (rows, values) =>
    Number(
      (await client.query(`SELECT count(customer) FROM ledgerhook.${rows}`, values)).rows[0].count,
    );
  try {
    for (const rows of [
      `customer_plans WHERE plan = 'pro'`,
      `subscriptions WHERE status <> 'canceled'`,
      `invoices WHERE status = 'paid'`,
      `credit_ledger WHERE amount = ${CREDITS}`,
    ]) {
      const [view] = rows.split(' ');
      const ofOne = (turn) => count(`${rows} AND customer = $1`, [members[turn].id]);
      await timeTries(site, `the view ${view}, one customer`, ofOne, (found) => found === 1);
      const isAll = (found) => found >= site.people.size;
      await timeTries(site, `the view ${view}, whole`, () => count(rows), isAll, 1);
    }
  } finally {
    await client.end();
  }
}
