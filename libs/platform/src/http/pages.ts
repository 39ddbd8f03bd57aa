import { ApiPropertyOptional } from '@nestjs/swagger';
import { Type } from 'class-transformer';
import { IsInt, IsOptional, Matches, Max, Min } from 'class-validator';
import { LessThan, type FindManyOptions, type FindOptionsWhere } from 'typeorm';
import type { Database } from '../database/database.js';

/** The id of a row of ours, short enough to be exact as a number. */
export const ROW_ID = /^\d{1,15}$/;

export class PageQuery {
  @ApiPropertyOptional({ type: 'integer', default: 50, minimum: 1, maximum: 200 })
  @Type(() => Number)
  @Min(1)
  @Max(200)
  @IsInt()
  limit = 50;

  @ApiPropertyOptional({ type: String, description: 'The `nextCursor` of the page before.' })
  @IsOptional()
  @Matches(ROW_ID, { message: 'cursor must be the nextCursor of an earlier page' })
  cursor?: string;
}

export interface Page<T> {
  data: T[];
  nextCursor: string | null;
}

/** Load one row more than `limit`: it shows whether there is a next page. */
export function pageOf<Row>(
  rows: Row[],
  limit: number,
  cursorAfter: (last: Row) => number,
): Page<Row> {
  const nextCursor = rows.length > limit ? String(cursorAfter(rows[limit - 1]!)) : null;
  return { data: rows.slice(0, limit), nextCursor };
}

/** Newest first. A `filter` on `id` replaces the cursor's condition, so it must include that. */
export async function findPage<Row extends { id: number }>(
  database: Database,
  entity: new () => Row,
  { limit, cursor }: PageQuery,
  filter: FindOptionsWhere<Row> = {},
): Promise<Page<Row>> {
  const where = { id: LessThan(Number(cursor ?? Number.MAX_SAFE_INTEGER)), ...filter };
  const options = { where, order: { id: 'DESC' }, take: limit + 1 } as FindManyOptions<Row>;
  return pageOf(await database.repository(entity).find(options), limit, ({ id }) => id);
}
