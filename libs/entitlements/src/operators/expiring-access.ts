import {
  DAY_SECONDS,
  distinct,
  isoFromSeconds,
  type Page,
  type PageQuery,
  type Queryable,
} from '@ledgerhook/platform';
import { lossAtEndOf, type Loss } from '../access/losses.js';
import { customerOf, sourcesByCustomer } from '../access/source.js';
import { loadEndingSources, loadSources } from '../access/sources.store.js';
import type { Reason } from '../access/windows.js';
import type { SourceRef } from '../lookup/answers.js';

const SOON_SECONDS = 7 * DAY_SECONDS;
const SOURCES_AT_ONCE = 250;

export interface ExpiringAccess {
  customer: string;
  plan: string;
  source: SourceRef;
  inGrace: boolean;
  endsAt: string;
  /** What a lookup will say from then on. */
  reason: Reason;
}

function viewOf({ source, window, reason }: Loss): ExpiringAccess {
  return {
    customer: customerOf(source),
    plan: window.plan!,
    source: { type: source.type, id: source.id },
    inGrace: window.reason === 'grace',
    endsAt: isoFromSeconds(window.endsAt),
    reason,
  };
}

/**
 * Many sources end without a loss, so it reads on until the page is full. The cursor is the number of
 * sources before the next page's first loss.
 */
export async function findExpiringAccess(
  database: Queryable,
  now: number,
  { cursor, limit }: PageQuery,
): Promise<Page<ExpiringAccess>> {
  const soon = now + SOON_SECONDS;
  const data: ExpiringAccess[] = [];
  for (let offset = Number(cursor ?? 0); ; offset += SOURCES_AT_ONCE) {
    const ending = await loadEndingSources(database, now, soon, offset, SOURCES_AT_ONCE);
    const sourcesOf = sourcesByCustomer(
      await loadSources(database, distinct(ending.map(customerOf))),
    );
    for (const [index, source] of ending.entries()) {
      const loss = lossAtEndOf(source, sourcesOf.get(customerOf(source)) ?? [], { now, soon });
      if (!loss) continue;
      if (data.length === limit) return { data, nextCursor: String(offset + index) };
      data.push(viewOf(loss));
    }
    if (ending.length < SOURCES_AT_ONCE) return { data, nextCursor: null };
  }
}
