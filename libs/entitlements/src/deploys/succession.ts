// When a process may put its policy in force. It counts its own heartbeats and reads no clock, so
// neither an outage of the database nor a jump of the clock looks like another process's absence.

export const HEARTBEAT_MS = 5000;
const GONE_AFTER_BEATS = 4;
const RETURN_AFTER_BEATS = (5 * 60_000) / HEARTBEAT_MS;

/**
 * Why a policy was put in force: it was `new`; it was introduced `later` than the one in force; its
 * process started `alone`; the one in force was `abandoned`; or an operator `applied` it.
 */
export type PolicyChangeCause = 'new' | 'later' | 'alone' | 'abandoned' | 'applied';

/** Of two policies, the one that was introduced later has the higher rank. */
export interface Ranked {
  fingerprint: string;
  rank: number;
}

export interface OtherProcess {
  id: string;
  beats: number;
  fingerprint: string | null;
}

/** The policies and the processes, as one heartbeat reads them. `held` is this process's policy. */
export interface Deployment {
  held: Ranked | null;
  inForce: Ranked | null;
  others: OtherProcess[];
}

/** What a process remembers from one heartbeat to the next. */
export interface HeartbeatHistory {
  /** For each other process, its last count, and how many of our beats that has stood still. */
  others: Map<string, { beats: number; silentBeats: number }>;
  /** How many beats have passed since any process held the policy in force. */
  unheldBeats: number;
  inForce: string | undefined;
  /**
   * The processes that were listed at our start, while none has shown a sign of life. One that was
   * killed stays listed, so only time tells whether we started alone. Null once we know we did not.
   */
  listedAtStart: string[] | null;
}

export function firstHistory({ others, inForce }: Deployment): HeartbeatHistory {
  return {
    others: new Map(others.map(({ id, beats }) => [id, { beats, silentBeats: 0 }])),
    unheldBeats: 0,
    inForce: inForce?.fingerprint,
    listedAtStart: others.map(({ id }) => id),
  };
}

export function nextHistory(
  history: HeartbeatHistory,
  { held, inForce, others }: Deployment,
): HeartbeatHistory {
  const seen = new Map(
    others.map(({ id, beats }) => {
      const last = history.others.get(id);
      return [id, { beats, silentBeats: last?.beats === beats ? last.silentBeats + 1 : 0 }];
    }),
  );
  const isSame = inForce?.fingerprint === history.inForce;
  const isHeld = [held, ...others].some((one) => one?.fingerprint === inForce?.fingerprint);
  const hasStayedSilent = (id: string): boolean => (seen.get(id)?.silentBeats ?? 0) > 0;
  const mayBeAlone =
    isSame && !!history.listedAtStart?.length && history.listedAtStart.every(hasStayedSilent);
  return {
    others: seen,
    unheldBeats: isHeld || !isSame ? 0 : history.unheldBeats + 1,
    inForce: inForce?.fingerprint,
    listedAtStart: mayBeAlone ? history.listedAtStart : null,
  };
}

/** The processes whose heartbeats have stopped. */
export function goneProcesses({ others }: HeartbeatHistory): string[] {
  return [...others].flatMap(([id, { silentBeats }]) =>
    silentBeats >= GONE_AFTER_BEATS ? id : [],
  );
}

/** Null if this process must leave the policy in force as it is. */
export function causeToInstall(
  history: HeartbeatHistory,
  { held, inForce, others }: Deployment,
): PolicyChangeCause | null {
  if (!held || held.fingerprint === inForce?.fingerprint) return null;
  if (!inForce || held.rank > inForce.rank) return 'later';
  const gone = goneProcesses(history);
  const isHeld = others.some(
    ({ id, fingerprint }) => fingerprint === inForce.fingerprint && !gone.includes(id),
  );
  if (isHeld || history.inForce !== inForce.fingerprint) return null;
  if (history.listedAtStart?.every((id) => gone.includes(id))) return 'alone';
  return history.unheldBeats >= RETURN_AFTER_BEATS ? 'abandoned' : null;
}
