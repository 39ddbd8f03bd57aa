import {
  customerOf,
  type AccessDetail,
  type SourceView,
  type WindowView,
} from '@ledgerhook/entitlements';
import type { AlertKind } from '@ledgerhook/alerts';
import { minuteText } from '@ledgerhook/platform';
import type { StuckEvent } from './customer-detail.store.js';

const SEVERITIES = ['problem', 'warning', 'note'] as const;

/** One reason why a customer's access is what it is, or may not be what it should be. */
export interface Diagnostic {
  severity: (typeof SEVERITIES)[number];
  kind: string;
  /** The id of the event, object, source or suspension. */
  subject: string;
  message: string;
  remedy: 'replay' | 'lift' | 'sync' | 'link' | 'grant' | 'extend' | null;
}

export interface DiagnosisFacts extends AccessDetail {
  isKnown: boolean;
  /** The customers whose e-mail address or name was given in place of an id. */
  contactOf: string[];
  stuckEvents: StuckEvent[];
  notices: { kind: string; subject: string; message: string }[];
  /** The prices that are paid for now, and that no plan names. */
  unmapped: { source: string; price: string }[];
}

const IGNORED: Record<string, string> = {
  other_mode: 'it is of the other mode, live or test, than this service',
  unlisted_account: 'its account is not in STRIPE_CONNECTED_ACCOUNTS',
};

/** These need a person, but are not what keeps a customer out. */
const NO_CAUSE_OF_LOCKOUT = new Set<string>([
  'access_repaired',
  'access_without_payment',
  'action_failed',
  'action_stuck',
  'dispute_open',
  'missing_at_stripe',
  'refund_failed',
] satisfies AlertKind[]);

const STRIPE_OBJECT_ID = /^(ch|cs|dp|du|evt|in|pi|py|re|req|sub)_\w{14,}$/;

function ofEvent({ id, type, state, reason }: StuckEvent): Diagnostic {
  const about = { kind: `event_${state}`, subject: id };
  switch (state) {
    case 'dead':
      return {
        ...about,
        severity: 'problem',
        remedy: 'replay',
        message: `Its ${type} event could not be applied. ${reason}`,
      };
    case 'ignored':
      return {
        ...about,
        severity: 'problem',
        remedy: 'replay',
        message: `Its ${type} event was ignored: ${IGNORED[reason!] ?? reason}.`,
      };
    case 'pending':
      return {
        ...about,
        severity: 'warning',
        remedy: null,
        message: `Its ${type} event has not been applied yet. ${reason ?? 'It waits for a worker.'}`,
      };
  }
}

type Explanation = [Diagnostic['severity'], Diagnostic['remedy'], string];

function explanationOf({ type }: SourceView, window: WindowView): Explanation | null {
  const plan = window.plan ?? 'a purchase';
  const since = minuteText(window.startsAt);
  const until = window.endsAt ? minuteText(window.endsAt) : 'further notice';
  switch (window.reason) {
    case 'grace':
      return ['warning', 'extend', `${plan} is in grace until ${until}.`];
    case 'renewing':
      return [
        'warning',
        'sync',
        `${plan} was due to renew at ${since}, and we have received no event about it. Access lasts until ${until}.`,
      ];
    case 'processing':
      return [
        'warning',
        'sync',
        `The payment for ${plan} has been under way since ${since}, as far as Stripe has told us.`,
      ];
    case 'payment_failed':
      return [
        'problem',
        'sync',
        `${plan} ended at ${since} because a payment failed. If the customer has paid since then, we have not received the event. Sync from Stripe to check.`,
      ];
    case 'expired':
      return type === 'subscription'
        ? [
            'problem',
            'sync',
            `${plan} expired at ${since}. We have received no event about a payment for the time since then.`,
          ]
        : ['note', null, `${plan} expired at ${since}.`];
    case 'disputed':
      return ['problem', null, `${plan} is taken away by a dispute of its payment.`];
    case 'refunded':
      return ['note', null, `${plan} is taken away by a refund of its payment.`];
    case 'paused':
      return ['note', null, `${plan} has been paused at Stripe since ${since}.`];
    case 'canceled':
      return ['note', null, `${plan} was canceled at ${since}.`];
    default:
      return null;
  }
}

function ofSources({ sources, entitlements: { at }, customerKey }: DiagnosisFacts): Diagnostic[] {
  const isCurrent = ({ startsAt, endsAt }: WindowView): boolean =>
    startsAt <= at && (endsAt === null || at < endsAt);
  const present = sources.flatMap((source) =>
    source.spans.filter(isCurrent).map((window) => ({ source, window })),
  );
  const customerPlanKey = (source: SourceView, window: WindowView): string =>
    `${customerOf(source)}\0${window.plan}`;
  const held = new Set(
    present
      .filter(({ window }) => window.allowed)
      .map(({ source, window }) => customerPlanKey(source, window)),
  );

  const extensionEnds = new Map(
    sources.flatMap((source) =>
      source.spans
        .filter(({ allowed, endsAt }) => source.extends && allowed && endsAt! > at)
        .map(({ endsAt }) => [source.extends, endsAt!]),
    ),
  );

  const ofWindows = present.flatMap(({ source, window }): Diagnostic[] => {
    const explanation = explanationOf(source, window);
    if (!explanation) return [];
    const [severity, remedy, message] = explanation;
    const about = { kind: window.reason, subject: source.id };
    const extendedTo = extensionEnds.get(source.id);
    if (extendedTo && (window.reason === 'grace' || window.reason === 'payment_failed')) {
      const longer = `${message} An operator has extended the grace period until ${minuteText(extendedTo)}.`;
      return [{ ...about, severity: 'warning', remedy: 'extend', message: longer }];
    }
    if (window.allowed || !held.has(customerPlanKey(source, window)))
      return [{ ...about, severity, remedy, message }];
    const left = source.spans.find(
      (own) => own.allowed && own.plan === window.plan && isCurrent(own),
    );
    if (left && left.quantity < window.quantity) {
      const rest = `That was only an increase: ${left.quantity} of ${window.quantity} are left.`;
      return [{ ...about, severity, remedy, message: `${message} ${rest}` }];
    }
    return severity === 'note'
      ? []
      : [
          {
            ...about,
            severity: 'note',
            remedy,
            message: `${message} Another source gives it now.`,
          },
        ];
  });
  const unowned = new Set(
    present
      .filter(
        ({ source, window }) =>
          customerKey !== null &&
          window.allowed &&
          source.owner === null &&
          source.type !== 'grant',
      )
      .map(({ source }) => source.id),
  );
  const ofOwners = [...unowned].map((subject): Diagnostic => ({
    severity: 'problem',
    kind: 'no_owner',
    subject,
    remedy: 'link',
    message: `Nothing says which ${customerKey} this is for, so a lookup by your own id does not find it.`,
  }));
  return [...ofOwners, ...ofWindows];
}

function ofMissingPurchase({
  isKnown,
  contactOf,
  sources,
  entitlements: { customer },
}: DiagnosisFacts): Diagnostic[] {
  if (sources.some(({ type }) => type !== 'grant')) return [];
  const severity = sources.length > 0 ? 'note' : 'warning';
  const about = { severity, subject: customer } as const;
  if (isKnown || customer.startsWith('cus_')) {
    const message =
      'No subscription or purchase is known. If there is one, we have not received its events.';
    return [{ ...about, kind: 'nothing_bought', remedy: 'sync', message }];
  }
  if (contactOf.length > 0) {
    const message = `No customer has this id. It is the e-mail address or name of ${contactOf.join(', ')}.`;
    return [{ severity, kind: 'not_an_id', subject: contactOf[0]!, remedy: null, message }];
  }
  if (sources.length === 0 && STRIPE_OBJECT_ID.test(customer)) {
    const message =
      'We have received nothing from Stripe about this id. Find its customer at Stripe, look that id up here, and sync it.';
    return [{ ...about, kind: 'unknown_object', remedy: null, message }];
  }
  const message =
    'No Stripe customer or purchase names this id. If they have paid, link their Stripe customer to it.';
  return [{ ...about, kind: 'unknown_customer', remedy: 'link', message }];
}

/** A custom limit may be lower than what the customer pays for. */
function ofCustomLimits({ customLimits, entitlements: { at } }: DiagnosisFacts): Diagnostic[] {
  return customLimits
    .filter(({ startsAt }) => startsAt <= at)
    .map(({ id, features, allowances }) => ({
      severity: 'note',
      kind: 'custom_limits',
      subject: id,
      remedy: null,
      message: `An operator set custom limits for ${Object.keys({ ...features, ...allowances }).join(', ')}. They replace what plans give.`,
    }));
}

/** The likeliest cause of a complaint comes first. */
export function diagnose(facts: DiagnosisFacts): Diagnostic[] {
  const findings: Diagnostic[] = [
    ...facts.suspensions.map(({ id, startsAt }): Diagnostic => ({
      severity: 'problem',
      kind: 'suspended',
      subject: id,
      remedy: 'lift',
      message: `An operator suspended this customer at ${minuteText(startsAt)}.`,
    })),
    ...facts.stuckEvents.map(ofEvent),
    ...facts.unmapped.map(({ source, price }): Diagnostic => ({
      severity: 'problem',
      kind: 'unmapped_price',
      subject: source,
      remedy: null,
      message: `No plan names ${price}, so paying for it gives nothing. Name it in the policy, and grant the plan meanwhile.`,
    })),
    ...facts.notices.map((notice): Diagnostic => ({
      ...notice,
      severity: NO_CAUSE_OF_LOCKOUT.has(notice.kind) ? 'warning' : 'problem',
      remedy: null,
    })),
    ...ofCustomLimits(facts),
    ...ofSources(facts),
    ...ofMissingPurchase(facts),
  ];
  return findings.sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
}
