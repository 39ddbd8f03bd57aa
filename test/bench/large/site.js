// A site is a database, a folder to run in, and what `fill` has stored there.
import { randomUUID } from 'node:crypto';
import { callJson } from '../calls.js';
import { sendEach } from '../client.js';
import { interrupted, until } from '../interruption.js';
import { untilApplied, withLedgerhook } from '../ledgerhook.js';
import { CREDITS, nowSeconds, PRICE } from '../load.js';
import { expectEqual } from '../outcome.js';
import { formatted } from '../report.js';
import { webhookRequest } from '../requests.js';
import { median } from '../statistics.js';
import { population } from './stories.js';

export const FULL_SIZE = 1_000_000;
export const BATCH = 1000;
export const PATIENTLY = { pollMs: 200, waitMs: 1_800_000 };

const SEND_TRIES = 4;

/** `count` at full size, and less in a smaller run. */
export function scaled({ events }, count, least = 20) {
  return Math.max(least, Math.round(count * Math.min(1, events / FULL_SIZE)));
}

export function policyOf({ projects = 50, destinations }) {
  const pro = {
    stripe: [PRICE],
    trial: '14d',
    features: { sso: true, projects, seats: { perUnit: 1 } },
    credits: { api_calls: CREDITS },
  };
  const plans = { free: { features: { projects: 3 } }, pro };
  return JSON.stringify({ customerKey: 'tenant_id', defaultPlan: 'free', plans, destinations });
}

let starts = 0;

export function serve(site, name, work, settings = {}) {
  const profileName = `${++starts}-${site.name}-${name}`;
  return withLedgerhook({ ...site, name: profileName, policy: policyOf(site), ...settings }, work);
}

export function say(site, label, figures) {
  console.log(`${site.name.padEnd(5)}  ${label.padEnd(58)}  ${figures}`);
}

export const rate = (count, ms) => `${formatted((count * 1000) / ms)} a second`;
export const seconds = (ms) => `${formatted(ms / 1000, 2)} s`;
export const spread = (times) =>
  `median ${formatted(median(times), 1)} ms, worst ${formatted(Math.max(...times), 1)} ms`;

/** Customers that no earlier run has stored in a kept database. */
export const newcomers = (size) => population(randomUUID(), nowSeconds(), size);

/** Sends again after a refusal, as Stripe does, so that one stall does not lose a long fill. */
export async function store(port, bodies) {
  for (let tries = 1; ; tries++) {
    try {
      return await sendEach(port, bodies.map(webhookRequest));
    } catch (error) {
      if (tries === SEND_TRIES || interrupted.aborted) throw error;
      console.log(
        `Sending ${bodies.length} events again: ${error.message.replaceAll(/\s+/g, ' ')}`,
      );
    }
  }
}

export async function storeAndApply(port, bodies) {
  await store(port, bodies);
  await untilApplied(port);
}

export function checkBatch(port, members, feature = 'sso') {
  const checks = members.map(({ id }) => ({ customer: id, feature }));
  return callJson(port, '/v1/entitlements/check', { checks });
}

export function expectAccess({ customer, allowed, reason }, member) {
  if (customer === member.id && allowed === true && reason === member.reason) return;
  expectEqual('answer', [customer, allowed, reason], [member.id, true, member.reason]);
}

/** Asks about every customer, and checks the limit of projects too. */
export async function checkEveryone(port, people, { projects = 50 }) {
  for (let from = 0; from < people.size; from += BATCH) {
    const length = Math.min(BATCH, people.size - from);
    const members = Array.from({ length }, (_, place) => people.member(from + place));
    const { data } = await checkBatch(port, members, 'projects');
    members.forEach((member, place) => {
      expectAccess(data[place], member);
      expectEqual(`limit of ${member.id}`, data[place].limit, projects);
    });
  }
}

export async function countOf({ database }, rows, values) {
  const [{ count }] = await database.query(`SELECT count(*) FROM ledgerhook.${rows}`, values);
  return Number(count);
}

export function untilSwept({ database }) {
  const sql = `SELECT (SELECT min(generation) FROM ledgerhook.access_sources)
    = (SELECT max(generation) FROM ledgerhook.policies) AS done`;
  return until('the policy is swept', async () => (await database.query(sql))[0].done, PATIENTLY);
}

/** A destination outlives its listing by ten minutes, and would add work to every later event. */
export async function forgetDestinations({ database }) {
  await database.query(
    `DELETE FROM ledgerhook.routes; DELETE FROM ledgerhook.deliveries WHERE state = 'pending'`,
  );
}
