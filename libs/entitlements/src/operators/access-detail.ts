import { distinct, isoFromSeconds, isoOrNull, type Queryable } from '@ledgerhook/platform';
import { customLimitsFrom, type CustomLimitsView } from '../access/custom-limits.js';
import { extendedBy } from '../access/extensions.js';
import type { SourceType } from '../access/source.js';
import { isTrial } from '../access/trials.js';
import { givesAccess, type Reason } from '../access/windows.js';
import type { Entitlements } from '../lookup/answers.js';
import { loadViews, withPast } from '../lookup/views.js';
import type { Policies } from '../policy/policies.js';
import { loadSuspensions } from './suspensions.js';

const PAST_PHASES_MAX = 500;

export interface WindowView {
  plan: string | null;
  quantity: number;
  startsAt: string;
  endsAt: string | null;
  allowed: boolean;
  reason: Reason;
  estimated: boolean;
}

export interface SourceView {
  id: string;
  type: SourceType;
  payer: string;
  owner: string | null;
  /** The subscription, if this is a grant that extends its grace period. */
  extends: string | null;
  /** What it is to an operator. A trial and custom limits are kinds of grant. */
  kind: SourceType | 'trial' | 'custom_limits';
  /** The times in which it gives a plan, and those in which it does not and why. */
  spans: WindowView[];
}

export interface AccessDetail {
  entitlements: Entitlements;
  sources: SourceView[];
  /** Those that have not ended. Of several for one name, the last in force counts. */
  customLimits: CustomLimitsView[];
  /** Those in force now. */
  suspensions: { id: string; customer: string; startsAt: string }[];
  /** The metadata key in which the policy expects the application's own id. */
  customerKey: string | null;
}

/** One customer's past and present, from the database and never from the cache. */
export async function loadAccessDetail(
  database: Queryable,
  policies: Policies,
  customer: string,
  nowMs: number,
): Promise<AccessDetail> {
  const view = await withPast(
    database,
    (await loadViews(database, policies, [customer]))[0]!,
    PAST_PHASES_MAX,
  );
  const at = view.present(nowMs);
  const ids = distinct([customer, ...view.sources.flatMap(({ payer, owner }) => [payer, owner])]);
  const suspensions = await loadSuspensions(database, ids);
  return {
    entitlements: view.entitlements(at),
    sources: view.sources
      .toSorted((a, b) => a.since - b.since)
      .map((source) => ({
        id: source.id,
        type: source.type,
        payer: source.payer,
        owner: source.owner,
        extends: extendedBy(source),
        kind: isTrial(source) ? 'trial' : source.phases[0]?.limits ? 'custom_limits' : source.type,
        spans: source.windows.map(({ plan, quantity, startsAt, endsAt, reason, estimated }) => ({
          plan,
          quantity,
          startsAt: isoFromSeconds(startsAt),
          endsAt: isoOrNull(endsAt),
          allowed: givesAccess({ reason }),
          reason,
          estimated: estimated ?? false,
        })),
      })),
    customLimits: customLimitsFrom(view.sources, at),
    suspensions: suspensions
      .filter(({ endsAt }) => endsAt === null)
      .map(({ id, customer, startsAt }) => ({ id, customer, startsAt: isoFromSeconds(startsAt) })),
    customerKey: view.policy.customerKey,
  };
}
