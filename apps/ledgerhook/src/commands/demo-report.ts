import type { Answer, Entitlements } from '@ledgerhook/entitlements';
import type { Receipt } from './demo-client.js';
import { CUSTOMER } from './demo-story.js';

const EVENT_COLUMN_WIDTH = 42;

export const INTRODUCTION = `Ledgerhook, on a temporary database, gets signed webhooks from a simulated Stripe.
Plans: Free has 3 projects, Basic has 10, Pro has 50 and single sign-on (sso).
Each step shows what Stripe sent -> what the inbox did with it, and then the
answer to GET /v1/customers/${CUSTOMER}/entitlements. Times are simulated, in UTC.
`;

const MEANINGS: Record<string, string> = {
  stale: 'stale: newer news stands',
  unchanged: 'nothing new',
};

function minuteOf(iso: string): string {
  return iso.slice(0, 16).replace('T', ' ');
}

function describeReceipt({ event, stored }: Receipt): string {
  const { object, status } = event.data.object;
  const showsStatus = object === 'subscription' || object === 'invoice';
  const sent = showsStatus ? `${event.type} (${String(status)})` : event.type;
  return `${sent.padEnd(EVENT_COLUMN_WIDTH)} -> ${describeFate(stored)}`;
}

function describeFate({ state, outcome, reason, duplicates }: Receipt['stored']): string {
  if (duplicates > 0) return 'duplicate: only counted';
  if (state === 'processed' && outcome) return MEANINGS[outcome] ?? outcome;
  return `${state}: ${reason}`;
}

function describeAnswer({ feature, allowed, limit, reason, endsAt }: Answer): string {
  const verdict = allowed ? (limit === null ? 'yes' : `up to ${limit}`) : 'no';
  const end = allowed && endsAt ? `, until ${minuteOf(endsAt)}` : '';
  return `${feature}: ${verdict} (${reason}${end})`;
}

function describeOverdue({ amount, currency }: NonNullable<Entitlements['overdue']>): string {
  if (amount === null || currency === null) return 'overdue';
  return `overdue: ${(amount / 100).toFixed(2)} ${currency.toUpperCase()}`;
}

function labelled(label: string, lines: string[]): string[] {
  return lines.map((line, index) => `   ${(index === 0 ? label : '').padEnd(8)}${line}`);
}

export function describeScene(
  number: number,
  title: string,
  receipts: Receipt[],
  { at, features, overdue }: Entitlements,
): string {
  const answers = Object.values(features).map(describeAnswer);
  return [
    `${number}. ${title}`,
    ...labelled('Time', [minuteOf(at)]),
    ...labelled('Stripe', receipts.map(describeReceipt)),
    ...labelled('Lookup', overdue ? [...answers, describeOverdue(overdue)] : answers),
    '',
  ].join('\n');
}
