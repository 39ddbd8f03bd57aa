import { DAY_SECONDS, HOUR_SECONDS, MINUTE_SECONDS, type Queryable } from '@ledgerhook/platform';
import { Any, Between, Column, Entity, LessThan, PrimaryColumn } from 'typeorm';

// Each count is added to a bucket of every size, so that no reader has to add up 43,200 minutes.
// The 15-minute buckets are kept for five weeks, because the silence alert compares with earlier weeks.
export const ACTIVITY_RANGES = {
  '1h': { bucketSeconds: MINUTE_SECONDS, buckets: 60, keptDays: 1 },
  '24h': { bucketSeconds: 15 * MINUTE_SECONDS, buckets: 96, keptDays: 36 },
  '7d': { bucketSeconds: 2 * HOUR_SECONDS, buckets: 84, keptDays: 8 },
  '30d': { bucketSeconds: 8 * HOUR_SECONDS, buckets: 90, keptDays: 36 },
} as const;
export type ActivityRange = keyof typeof ACTIVITY_RANGES;

const SIZES = Object.values(ACTIVITY_RANGES).map(({ bucketSeconds }) => bucketSeconds);

/** How often one thing happened in one bucket; for a lag, also its sum and its greatest value. */
@Entity('activity')
class ActivityBucket {
  @PrimaryColumn('integer') bucketSeconds!: number;
  @PrimaryColumn('bigint') startsAt!: number;
  @PrimaryColumn('text') name!: string;
  @Column('bigint') count!: number;
  @Column('float8') sum!: number;
  @Column('float8') max!: number;
  @Column('bigint') firstMs!: number;
  @Column('bigint') lastMs!: number;
}

export type ActivityCount<Name extends string = string> = Omit<ActivityBucket, 'bucketSeconds'> & {
  name: Name;
};

/** Writes the rows in key order, so that two processes cannot deadlock. */
export async function addCounts(
  database: Queryable,
  minutes: readonly ActivityCount[],
): Promise<void> {
  await database.query(
    `INSERT INTO ledgerhook.activity AS kept
     SELECT size, "startsAt" / size * size, name, sum(count), sum(sum), max(max), min("firstMs"), max("lastMs")
     FROM json_to_recordset($1) AS bucket("startsAt" bigint, name text, count bigint, sum float8,
       max float8, "firstMs" bigint, "lastMs" bigint), unnest($2::int[]) size
     GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
     ON CONFLICT (bucket_seconds, starts_at, name) DO UPDATE SET
       count = kept.count + excluded.count, sum = kept.sum + excluded.sum,
       max = greatest(kept.max, excluded.max), first_ms = least(kept.first_ms, excluded.first_ms),
       last_ms = greatest(kept.last_ms, excluded.last_ms)`,
    [JSON.stringify(minutes), SIZES],
  );
}

export async function pruneCounts(database: Queryable, nowSeconds: number): Promise<void> {
  const old = Object.values(ACTIVITY_RANGES).map(({ bucketSeconds, keptDays }) => ({
    bucketSeconds,
    startsAt: LessThan(nowSeconds - keptDays * DAY_SECONDS),
  }));
  await database.repository(ActivityBucket).delete(old);
}

/** The buckets that start between `from` and `through`, inclusive, oldest first. */
export function loadCounts<Name extends string>(
  database: Queryable,
  names: readonly Name[],
  bucketSeconds: number,
  from: number,
  through: number,
): Promise<ActivityCount<Name>[]> {
  return database.repository(ActivityBucket).find({
    where: { bucketSeconds, startsAt: Between(from, through), name: Any(names) },
    order: { startsAt: 'ASC' },
  }) as Promise<(ActivityBucket & { name: Name })[]>;
}
