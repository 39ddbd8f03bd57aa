import { sumOf, type Queryable } from '@ledgerhook/platform';

export interface ReplayResult {
  startedAt: Date;
  /** How many have not been tried yet. The replay has ended when this is 0. */
  waiting: number;
  /** Events that were processed, or messages that were delivered. */
  succeeded: number;
  /** They failed again, and have attempts left. */
  retrying: number;
  dead: number;
  /** Events that are ignored again, were settled by a fetch, or have been discarded. */
  ignored: number;
  /** The counts as a sentence. */
  summary: string;
}

/** How the latest bulk replay of each kind stands. Null where there has been none. */
export interface ReplayResults {
  events: ReplayResult | null;
  deliveries: ReplayResult | null;
}

type Counts = Omit<ReplayResult, 'summary'>;

function summaryOf(counts: Counts, noun: string, success: string): string {
  const parts = [
    [counts.succeeded, success],
    [counts.ignored, 'ignored'],
    [counts.retrying, 'failed and will be tried again'],
    [counts.dead, 'dead again'],
    [counts.waiting, 'still waiting'],
  ] as const;
  const total = sumOf(parts, ([count]) => count);
  const listed = parts.filter(([count]) => count > 0).map(([count, how]) => `${count} ${how}`);
  return `Of ${total} ${noun}${total === 1 ? '' : 's'}: ${listed.join(', ')}.`;
}

async function loadResult(
  database: Queryable,
  table: string,
  noun: string,
  success: string,
): Promise<ReplayResult | null> {
  const [counts] = await database.query<Counts>(
    `SELECT bulk_replay_at AS "startedAt",
       count(*) FILTER (WHERE state = 'pending' AND failures = 0) AS waiting,
       count(*) FILTER (WHERE state = $1) AS succeeded,
       count(*) FILTER (WHERE state = 'pending' AND failures > 0) AS retrying,
       count(*) FILTER (WHERE state = 'dead') AS dead,
       count(*) FILTER (WHERE state = 'ignored') AS ignored
     FROM ${table} WHERE bulk_replay_at = (SELECT max(bulk_replay_at) FROM ${table}) GROUP BY 1`,
    [success],
  );
  return counts ? { ...counts, summary: summaryOf(counts, noun, success) } : null;
}

export async function loadReplayResults(database: Queryable): Promise<ReplayResults> {
  return {
    events: await loadResult(database, 'ledgerhook.event_states', 'event', 'processed'),
    deliveries: await loadResult(database, 'ledgerhook.deliveries', 'message', 'delivered'),
  };
}
