import { StreamableFile } from '@nestjs/common';
import { ApiPropertyOptional } from '@nestjs/swagger';
import { PageQuery, type Page } from '@ledgerhook/platform';
import { IsIn, IsOptional } from 'class-validator';
import Papa from 'papaparse';

export const EXPORT_FORMATS = ['json', 'csv'] as const;

const EXPORT_PAGE = 5000;
// A negative number is no formula, and must stay a number for sums.
const FORMULA = /^(?!-\d+(\.\d+)?$)([\t\r\n]|\s*[=+\-@＝＋－＠])/;

export class ExportQuery extends PageQuery {
  @ApiPropertyOptional({ enum: EXPORT_FORMATS, description: '`csv` gives every row, unpaged.' })
  @IsOptional()
  @IsIn(EXPORT_FORMATS)
  format?: (typeof EXPORT_FORMATS)[number];
}

function cellOf(value: unknown): unknown {
  const isStructure = typeof value === 'object' && value !== null && !(value instanceof Date);
  return isStructure ? JSON.stringify(value) : value;
}

export function csvText<Row>(columns: readonly (keyof Row & string)[], rows: Row[]): string {
  const cells = rows.map((row) => columns.map((column) => cellOf(row[column])));
  return `${Papa.unparse([[...columns], ...cells], { escapeFormulae: FORMULA })}\r\n`;
}

export function csvFile<Row>(
  name: string,
  columns: readonly (keyof Row & string)[],
  rows: Row[],
): StreamableFile {
  return new StreamableFile(Buffer.from(csvText(columns, rows)), {
    type: 'text/csv; charset=utf-8',
    disposition: `attachment; filename="${name}.csv"`,
  });
}

export async function everyRow<Row>(load: (page: PageQuery) => Promise<Page<Row>>): Promise<Row[]> {
  const rows: Row[] = [];
  let cursor: string | undefined;
  do {
    const page = await load({ limit: EXPORT_PAGE, cursor });
    rows.push(...page.data);
    cursor = page.nextCursor ?? undefined;
  } while (cursor);
  return rows;
}
