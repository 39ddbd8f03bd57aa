import {
  DAY_SECONDS,
  distinct,
  groupBy,
  isoFromSeconds,
  type Page,
  type PageQuery,
  type Queryable,
} from '@ledgerhook/platform';
import { endingOf, isCovered } from '../access/lapse.js';
import type { Source } from '../access/source.js';
import { loadEndingSources, loadSources } from '../access/sources.store.js';
import type { Reason } from '../access/spans.js';
import type { SourceRef } from '../lookup/answers.js';

const SOON_SECONDS = 7 * DAY_SECONDS;

export interface Lapse {
  customer: string;
  plan: string;
  source: SourceRef;
  inGrace: boolean;
  endsAt: string;
  reason: Reason;
}

const holderOf = ({ owner, payer }: Source): string => owner ?? payer;

/** Those in grace stay listed even where a grant carries on, since their bill is still unpaid. */
export async function findLapses(
  database: Queryable,
  now: number,
  { cursor, limit }: PageQuery,
): Promise<Page<Lapse>> {
  const offset = Number(cursor ?? 0);
  const found = await loadEndingSources(database, now, now + SOON_SECONDS, offset, limit + 1);
  const ending = found.slice(0, limit);
  const sourcesOf = groupBy(await loadSources(database, distinct(ending.map(holderOf))), holderOf);
  const data = ending.flatMap((source): Lapse[] => {
    const end = endingOf(source)!;
    const inGrace = end.window.reason === 'grace';
    if (!inGrace && isCovered(end, sourcesOf.get(holderOf(source)) ?? [])) return [];
    return [
      {
        customer: holderOf(source),
        plan: end.window.plan!,
        source: { type: source.type, id: source.id },
        inGrace,
        endsAt: isoFromSeconds(end.window.endsAt),
        reason: end.reason,
      },
    ];
  });
  return { data, nextCursor: found.length > limit ? String(offset + limit) : null };
}
