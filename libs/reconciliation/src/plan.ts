import { DAY_SECONDS, HOUR_SECONDS } from '@ledgerhook/platform';
import type { Filter, FilterOf, ObjectType } from '@ledgerhook/stripe';

export const SCOPES = ['recent', 'full', 'import'] as const;
export type Scope = (typeof SCOPES)[number];

// Stripe keeps events for 30 days, and may list one a little late.
const EVENTS_KEPT_SECONDS = 30 * DAY_SECONDS;
const OVERLAP_SECONDS = HOUR_SECONDS;
const FULL_EVERY_SECONDS = 7 * DAY_SECONDS - 2 * HOUR_SECONDS;

/** Parents come first, so that a child seldom needs a fetch of its parent. */
const TYPES: ObjectType[] = [
  'customer',
  'subscription',
  'subscription_schedule',
  'invoice',
  'invoice_payment',
  'checkout.session',
  'payment_intent',
  'charge',
  'refund',
  'dispute',
  'credit_note',
  'payout',
];
const BY_CUSTOMER = [
  'subscription',
  'subscription_schedule',
  'invoice',
  'checkout.session',
  'payment_intent',
  'charge',
  'credit_note',
] as const;

/** How long after it was made an object may still change in a way that matters. */
const UNSETTLED_DAYS: Partial<Record<ObjectType, number>> = {
  // Stripe cannot list the active ones alone. This covers a downgrade at the end of a yearly period.
  subscription_schedule: 400,
  refund: 45,
  dispute: 180,
  payout: 21,
};

export interface Cursor {
  through: number;
  /** For a list that is read over several runs: the id after which the next run goes on. */
  after: string | null;
}

/** A step's cursor, if it has one, moves only when all of the step has succeeded. */
export type RunStep = { account: string; name: string } & (
  | { kind: 'events'; since: number; cursor: string }
  // With `isPatient`, it waits for the fetches however long they take.
  | { kind: 'wait'; isPatient?: boolean }
  | { kind: 'object'; type: ObjectType; id: string }
  | {
      kind: 'list';
      type: ObjectType;
      filter: Filter;
      cursor?: string;
      /** For a list that is spread over several runs: where this run starts, and its share of pages. */
      turn?: { after: string | null; pages: number };
    }
  | { kind: 'unseen'; listedWhole: ObjectType[]; payers: string[] | null }
);

export interface RunPlan {
  /** `full` where a `recent` run would not reach back far enough. */
  scope: Scope;
  steps: RunStep[];
  notes: string[];
}

export interface AccountState {
  account: string;
  now: number;
  cursors: Map<string, Cursor>;
  importCutoff: number | null;
  dryRun: boolean;
  liveSubscriptions: number;
  /** How many pages of subscriptions one night's share of the budget allows. */
  pagesANight: number;
}

function list<Type extends ObjectType>(
  account: string,
  type: Type,
  name: string,
  filter: NoInfer<FilterOf<Type>>,
  more: Partial<RunStep> = {},
): RunStep {
  // Without this, Stripe leaves the canceled ones out.
  const all: Filter = type === 'subscription' ? { status: 'all' } : {};
  return {
    account,
    kind: 'list',
    type,
    name: `${name} ${type}s`,
    filter: { ...all, ...filter },
    ...more,
  } as RunStep;
}

function catchUp({ account, now, cursors, importCutoff, dryRun }: AccountState): RunStep[] {
  // Events take effect through the inbox, which has no way to try them out.
  if (dryRun) return [];
  const from = (cursors.get('events')?.through ?? -Infinity) - OVERLAP_SECONDS;
  const since = Math.max(from, importCutoff ?? -Infinity, now - EVENTS_KEPT_SECONDS);
  return [
    { account, kind: 'events', name: 'events', since, cursor: 'events' },
    { account, kind: 'wait', name: 'applying events' },
  ];
}

/** Events older than 30 days are gone, so only a full run can make up for them. */
function needsFull({ now, cursors }: Pick<AccountState, 'now' | 'cursors'>): boolean {
  return (cursors.get('events')?.through ?? now) - OVERLAP_SECONDS < now - EVENTS_KEPT_SECONDS;
}

export function isFullDue(lastFullAt: number | null, now: number): boolean {
  return lastFullAt === null || now - lastFullAt >= FULL_EVERY_SECONDS;
}

function fullSteps(state: AccountState): RunStep[] {
  const { account } = state;
  return [
    ...catchUp(state),
    ...TYPES.map((type) => list(account, type, 'all', {}, { cursor: type })),
    {
      account,
      kind: 'unseen',
      name: 'objects that no list showed',
      listedWhole: ['customer', 'subscription'],
      payers: null,
    },
  ];
}

/** Stripe has no filter for "changed since", so we list its events and what is new, live or unsettled. */
function recentSteps(state: AccountState): { steps: RunStep[]; notes: string[] } {
  const { account, now, cursors, dryRun, liveSubscriptions, pagesANight } = state;
  const created = TYPES.map((type) => {
    const from = (cursors.get(type)?.through ?? now - EVENTS_KEPT_SECONDS) - OVERLAP_SECONDS;
    const since = Math.min(from, now - (UNSETTLED_DAYS[type] ?? 0) * DAY_SECONDS);
    return list(account, type, 'recent', { 'created[gte]': since }, { cursor: type });
  });
  const nights = Math.ceil(liveSubscriptions / 100 / pagesANight);
  const turn =
    nights > 1 && !dryRun
      ? { after: cursors.get('live')?.after ?? null, pages: pagesANight }
      : undefined;
  const live: RunStep = {
    account,
    kind: 'list',
    type: 'subscription',
    name: 'live subscriptions',
    // A dry run lists no events and fetches no single objects, so only this list shows a cancellation.
    filter: dryRun ? { status: 'all' } : {},
    cursor: 'live',
    turn,
  };
  const steps: RunStep[] = [
    ...catchUp(state),
    ...created.slice(0, 2),
    live,
    ...created.slice(2),
    list(account, 'invoice', 'open', { status: 'open', 'created[gte]': now - 90 * DAY_SECONDS }),
    {
      account,
      kind: 'unseen',
      name: 'unsettled objects that no list showed',
      listedWhole: turn ? [] : ['subscription'],
      payers: null,
    },
  ];
  const notes = turn
    ? [
        `To stay within the budget, the ${liveSubscriptions} live subscriptions are taken in turns, over ${nights} runs.`,
      ]
    : [];
  return { steps, notes };
}

export function planOfAccounts(scope: Scope, states: AccountState[]): RunPlan {
  if (scope !== 'recent') return { scope, steps: states.flatMap(fullSteps), notes: [] };
  if (states.some(needsFull)) {
    const notes = ["Stripe's events do not go back to the last run, so this one is full."];
    return { scope: 'full', steps: states.flatMap(fullSteps), notes };
  }
  const plans = states.map(recentSteps);
  return {
    scope,
    steps: plans.flatMap(({ steps }) => steps),
    notes: plans.flatMap(({ notes }) => notes),
  };
}

export function customerSteps(account: string, customer: string): RunStep[] {
  // An Accounts v2 id has a filter of its own, which the list of charges lacks.
  if (customer.startsWith('acct_')) {
    const types = BY_CUSTOMER.filter((type) => type !== 'charge');
    return types.map((type) =>
      list(account, type, `${customer}'s`, { customer_account: customer }),
    );
  }
  return [
    { account, kind: 'object', name: `customer ${customer}`, type: 'customer', id: customer },
    ...BY_CUSTOMER.map((type) => list(account, type, `${customer}'s`, { customer })),
    {
      account,
      kind: 'unseen',
      name: `${customer}'s objects that no list showed`,
      listedWhole: ['subscription'],
      payers: [customer],
    },
  ];
}
