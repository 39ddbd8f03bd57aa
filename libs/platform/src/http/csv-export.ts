import { Readable } from 'node:stream';
import { StreamableFile } from '@nestjs/common';
import { ApiPropertyOptional } from '@nestjs/swagger';
import { PageQuery, type Page } from './pages.js';
import { IsIn, IsOptional } from 'class-validator';
import Papa from 'papaparse';

export const EXPORT_FORMATS = ['json', 'csv'] as const;

const EXPORT_PAGE = 5000;
// A negative number is not a formula, and must stay a number so that it can be summed.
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

function linesOf(rows: unknown[][]): string {
  return rows.length === 0 ? '' : `${Papa.unparse(rows, { escapeFormulae: FORMULA })}\r\n`;
}

/** A page at a time. A failure after the first breaks the connection, so no cut file looks whole. */
export async function csvFile<Row extends object>(
  name: string,
  columns: readonly string[],
  load: (page: PageQuery) => Promise<Page<Row>> | Page<Row>,
  rowOf: (row: Row) => object = (row) => row,
): Promise<StreamableFile> {
  const cellsOf = ({ data }: Page<Row>): unknown[][] =>
    data.map(rowOf).map((row) => columns.map((column) => cellOf(Reflect.get(row, column))));
  let page = await load({ limit: EXPORT_PAGE });
  async function* text(): AsyncGenerator<string> {
    yield linesOf([[...columns], ...cellsOf(page)]);
    while (page.nextCursor) {
      page = await load({ limit: EXPORT_PAGE, cursor: page.nextCursor });
      yield linesOf(cellsOf(page));
    }
  }
  return new StreamableFile(Readable.from(text(), { objectMode: false }), {
    type: 'text/csv; charset=utf-8',
    disposition: `attachment; filename="${name}.csv"`,
  });
}
