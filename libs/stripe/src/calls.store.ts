import type { Queryable } from '@ledgerhook/platform';
import { Column, Entity, MoreThanOrEqual, PrimaryColumn } from 'typeorm';

@Entity('stripe_calls')
class DailyCalls {
  @PrimaryColumn('date') day!: string;
  @Column('integer') calls!: number;
  @Column('timestamptz') lastTurnAt!: Date;
}

const dayOf = (moment: Date): string => moment.toISOString().slice(0, 10);

/**
 * Counts one call, and gives the milliseconds until its turn. Turns go by the database's clock,
 * the only one that all processes share.
 */
export async function takeTurn(database: Queryable, gapMs: number, now: Date): Promise<number> {
  const [turn] = await database.query<{ waitMs: number }>(
    `INSERT INTO ledgerhook.stripe_calls (day, calls) VALUES ($1, 1)
     ON CONFLICT (day) DO UPDATE SET calls = stripe_calls.calls + 1,
       last_turn_at = greatest(clock_timestamp(), stripe_calls.last_turn_at + $2 * interval '1 ms')
     RETURNING extract(epoch FROM last_turn_at - clock_timestamp())::float * 1000 AS "waitMs"`,
    [dayOf(now), gapMs],
  );
  return turn!.waitMs;
}

export async function callsSince(database: Queryable, since: Date): Promise<number> {
  const where = { day: MoreThanOrEqual(dayOf(since)) };
  return (await database.repository(DailyCalls).sum('calls', where)) ?? 0;
}

/** After the database's clock was ahead, every call would wait for a turn in the future. */
export async function repairCallTimes(database: Queryable): Promise<void> {
  await database.query(
    'UPDATE ledgerhook.stripe_calls SET last_turn_at = clock_timestamp() WHERE last_turn_at > clock_timestamp()',
  );
}
