import Papa from 'papaparse';
import { BadStatement, type ReadOptions, type Statement } from './statement.js';
import { likenessToTable, sampleOf, type Row } from './table/header.js';
import { readTable } from './table/table.js';
import { piecesOf } from './text.js';

// On a tie the first wins. A comma comes last, because it also stands in amounts.
const DELIMITERS = [';', '\t', '|', ','];
const ROW_LENGTH_MAX = 1024 * 1024;

function lineCountOf(cells: string[]): number {
  let count = 1;
  for (const cell of cells) if (cell.includes('\n')) count += cell.split('\n').length - 1;
  return count;
}

function lastLines(text: string, count: number): string {
  let at = text.length;
  for (let left = count; left > 0 && at >= 0; left--)
    at = at === 0 ? -1 : text.lastIndexOf('\n', at - 1);
  return text.slice(at + 1);
}

/**
 * Some banks do not double the quotes in a quoted cell, as in "UAB "Naktida"". Only pairs within one
 * line are fixed. A single quote may as well be the end of the cell, so its row stays broken.
 */
function withQuotesDoubled(text: string, delimiter: string): string {
  const end = `(?= *(?:[${delimiter}\\n]|$))`;
  const wellQuoted = `"[^"]*(?:""[^"]*)*(?:"${end}|$)`;
  const words = '[^"\\n]{0,2000}';
  const innerQuote = `(?<![${delimiter}])"`;
  const withPairs = `"((?:${words}${innerQuote}${words}${innerQuote}){1,10}?${words})${innerQuote}${end}`;
  const cell = new RegExp(`${wellQuoted}|${withPairs}|[^${delimiter}\\n]+`, 'g');
  return text.replace(cell, (whole, inner?: string) =>
    inner === undefined ? whole : `"${inner.replaceAll('"', '""')}"`,
  );
}

function parse(text: string, delimiter: string): Papa.ParseResult<string[]> {
  const config = { delimiter, newline: '\n' } as const;
  const result = Papa.parse<string[]>(text, config);
  if (!result.errors.some(({ code }) => code === 'InvalidQuotes')) return result;
  return Papa.parse<string[]>(withQuotesDoubled(text, delimiter), config);
}

/** The rows that are not blank. The last row of each piece may be unfinished, and waits for the next. */
function* rowsOf(pieces: Iterable<string>, delimiter: string): Generator<Row> {
  let nextLine = 1;
  function* parsed(text: string, isEnd: boolean): Generator<Row, string> {
    const { data, errors } = parse(text, delimiter);
    const unfinished = isEnd ? undefined : data.pop();
    const broken = new Set(errors.map(({ row }) => row));
    for (let index = 0; index < data.length; index++) {
      const written = data[index]!;
      const line = nextLine;
      nextLine += lineCountOf(written);
      if (written.length === 1 && written[0] === '' && !broken.has(index)) continue;
      const cells = written.map((cell) => cell.trim());
      yield { line, cells, isBroken: broken.has(index), isUnended: isEnd };
    }
    return unfinished ? lastLines(text, lineCountOf(unfinished)) : '';
  }

  let [rest, endedInReturn] = ['', false];
  for (const piece of pieces) {
    // The parser takes one kind of line end, and files that were joined mix them.
    const text = (endedInReturn ? piece.replace(/^\n/, '') : piece).replace(/\r\n?/g, '\n');
    endedInReturn = piece.endsWith('\r');
    rest = yield* parsed(rest + text, false);
    if (rest.length > ROW_LENGTH_MAX) {
      const cause = 'The row is over 1 MiB long. Perhaps a quote is never closed.';
      throw new BadStatement(cause, nextLine);
    }
  }
  yield* parsed(rest.replace(/(?<=")\s+$/, ''), true);
}

/** Title rows mislead a guess from the counts of cells, so the delimiter is the one that shows a table. */
function delimiterOf(start: string, options: ReadOptions): string {
  const scores = DELIMITERS.map((delimiter) =>
    start.includes(delimiter) ? likenessToTable(sampleOf(rowsOf([start], delimiter)), options) : -1,
  );
  return DELIMITERS[scores.indexOf(Math.max(...scores))]!;
}

export function readCsv(bytes: Uint8Array, options: ReadOptions): Statement[] {
  const [start = ''] = piecesOf(bytes, options.encoding);
  const delimiter = delimiterOf(start, options);
  const rows = (): Iterable<Row> => rowsOf(piecesOf(bytes, options.encoding), delimiter);
  return [readTable({ format: 'csv', delimiter, rows }, options)];
}
