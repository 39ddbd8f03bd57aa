import {
  HOUR_SECONDS,
  MINUTE_SECONDS,
  type Queryable,
  type Transaction,
} from '@ledgerhook/platform';
import { Column, Entity, LessThan, LessThanOrEqual, MoreThan, PrimaryColumn } from 'typeorm';

/** Its one row says through which second some process took webhooks. */
@Entity('listening')
class Listening {
  @PrimaryColumn('boolean') onlyRow!: boolean;
  @Column('bigint', { nullable: true }) through!: number | null;
  /** The latest second that any process's clock has shown. */
  @Column('bigint') latestTime!: number;
}

/** A time without webhooks: the service was down, had no database, or was restored to an earlier time. */
@Entity('listening_gaps')
class Gap {
  @PrimaryColumn('bigint') id!: number;
  @Column('bigint') startsAt!: number;
  @Column('bigint') endsAt!: number;
  /** A gap is `awaited` once a message waits because of it, and `asked` once a reconciliation has begun. */
  @Column('text') state!: 'found' | 'awaited' | 'asked';
}

const GAP_SECONDS_MIN = 2 * MINUTE_SECONDS;
/** How long after a gap a message may wait for Stripe to be asked. */
const WAIT_SECONDS_MAX = 6 * HOUR_SECONDS;

// This uses the database's clock, so that a process with a wrong clock does not see a false gap.
const HEARTBEATS_STOPPED = `noted_at < now() - interval '${GAP_SECONDS_MIN} s'`;

/** Records a gap if one ends now. A worker takes no webhooks, so its heartbeats prevent none. */
export async function noteListening(
  database: Queryable,
  now: number,
  { isStarting, takesWebhooks }: { isStarting: boolean; takesWebhooks: boolean },
): Promise<void> {
  await database.query(
    `WITH before AS (
       SELECT through AS starts_at, through IS NULL AS is_first,
         ${HEARTBEATS_STOPPED} OR $2 AND through < $1::bigint - ${GAP_SECONDS_MIN} AS is_gap
       FROM ledgerhook.listening FOR UPDATE
     ), noted AS (
       UPDATE ledgerhook.listening SET latest_time = greatest(latest_time, $1),
         through = CASE WHEN $3 OR is_gap OR is_first THEN $1 ELSE through END,
         noted_at = CASE WHEN $3 OR is_gap OR noted_at IS NULL THEN now() ELSE noted_at END
       FROM before RETURNING starts_at, is_gap
     )
     INSERT INTO ledgerhook.listening_gaps (starts_at, ends_at) SELECT starts_at, $1 FROM noted WHERE is_gap`,
    [now, isStarting, takesWebhooks],
  );
}

/** From when on events may have been missed, or null. It includes a gap that no heartbeat has recorded yet. */
export async function loadMissedSince(tx: Transaction, now: number): Promise<number | null> {
  const [row] = await tx.query<{ since: number | null }>(
    `SELECT least(
       (SELECT min(starts_at) FROM ledgerhook.listening_gaps WHERE ends_at > $1),
       (SELECT through FROM ledgerhook.listening WHERE ${HEARTBEATS_STOPPED})) AS since`,
    [now - WAIT_SECONDS_MAX],
  );
  return row!.since;
}

/** Notes that a message is being held back, so that a reconciliation is started. */
export async function awaitGaps(tx: Transaction): Promise<void> {
  await tx.repository(Gap).update({ state: 'found' }, { state: 'awaited' });
}

/** SQL for a job's `due`. */
export const AWAITED_GAP = `SELECT id FROM ledgerhook.listening_gaps WHERE state = 'awaited' ORDER BY id LIMIT 1`;

/**
 * Returns true to the one caller that is to ask Stripe. A gap that a faster clock recorded would seem
 * to end after the caller's run began, and so never be closed. It has ended by now, whatever it says.
 */
export async function takeAwaitedGaps(tx: Transaction, now: number): Promise<boolean> {
  const taken = await tx.query(
    `UPDATE ledgerhook.listening_gaps SET state = 'asked', ends_at = least(ends_at, $1)
     WHERE state = 'awaited' RETURNING id`,
    [now],
  );
  return taken.length > 0;
}

/** Every change at Stripe before this second has reached us. */
export async function closeGaps(database: Queryable, through: number): Promise<void> {
  await database.repository(Gap).delete({ endsAt: LessThanOrEqual(through) });
}

export function pruneGaps(database: Queryable, now: number): Promise<void> {
  return closeGaps(database, now - WAIT_SECONDS_MAX);
}

/**
 * Records the time at which access was expired, so that this is repaired if the clock was ahead. It
 * writes only if no heartbeat has recorded a time within the last minute.
 */
export async function noteTime(tx: Transaction, now: number): Promise<void> {
  const isOld = { latestTime: LessThan(now - MINUTE_SECONDS) };
  await tx.repository(Listening).update(isOld, { latestTime: now });
}

/** SQL for the latest time that any process's clock has shown, if it is after this second. */
export function latestTimeAfterSql(second: number): string {
  return `SELECT latest_time FROM ledgerhook.listening WHERE latest_time > ${second}`;
}

export async function forgetTimesAfter(tx: Transaction, now: number): Promise<void> {
  await tx.repository(Gap).delete({ startsAt: MoreThan(now) });
  await tx.repository(Gap).update({ endsAt: MoreThan(now) }, { endsAt: now });
  await tx.query(
    `UPDATE ledgerhook.listening SET latest_time = $1, through = least(through, $1), noted_at = least(noted_at, now())`,
    [now],
  );
}
