import { distinct, storable } from '@ledgerhook/platform';
import { readCamt } from './camt.js';
import { readCsv } from './csv.js';
import { readOfx } from './ofx.js';
import {
  BadStatement,
  currencyOf,
  option,
  quoted,
  type Coverage,
  type ReadOptions,
  type Statement,
  type StatementLine,
} from './statement.js';

const READERS = { csv: readCsv, ofx: readOfx, camt053: readCamt };
const TEXT_LENGTH_MAX = 2000;
const ACCOUNT_LENGTH_MAX = 255;

export interface StatementFile {
  lines: StatementLine[];
  covers: Coverage[];
}

function decoded(bytes: Uint8Array, encoding = 'utf-8'): string {
  try {
    return new TextDecoder(encoding).decode(bytes);
  } catch {
    throw new BadStatement(`${quoted(encoding)} is not an encoding, such as windows-1252.`);
  }
}

function tidied(text: string, lengthMax: number): string {
  return storable(
    text
      .replace(/[\s\p{Cc}]+/gu, ' ')
      .trim()
      .slice(0, lengthMax),
  );
}

/** A file that states no period covers the days from its first line to its last. */
function coverageOf(statement: Statement, options: ReadOptions): Coverage[] {
  const days = distinct(statement.lines.map(({ day }) => day)).sort();
  const from = options.from ?? statement.from ?? days[0];
  const to = options.to ?? statement.to ?? days.at(-1);
  if (!from || !to) return [];
  if (from > to) throw new BadStatement(`The period ends on ${to}, before it starts on ${from}.`);
  const stated = statement.currency ? currencyOf(statement.currency) : null;
  const currencies = stated ? [stated] : distinct(statement.lines.map(({ currency }) => currency));
  return currencies.map((currency) => ({ currency, from, to }));
}

/** The whole file, or a `BadStatement`. */
export function readStatement(bytes: Uint8Array, options: ReadOptions): StatementFile {
  if (options.currency !== undefined) currencyOf(options.currency);
  const text = decoded(bytes, options.encoding);
  if (text.trim() === '') throw new BadStatement('The file is empty.');
  if (text.slice(0, 8).includes('\0')) {
    throw new BadStatement(
      `This is not UTF-8 text. Save a workbook as CSV; for UTF-16, give ${option('encoding', 'utf-16')}.`,
    );
  }
  const statements = READERS[options.format](text, options);
  const lines = statements.flatMap((statement) => statement.lines);
  for (const line of lines) {
    line.text = tidied(line.text, TEXT_LENGTH_MAX);
    line.account = tidied(line.account, ACCOUNT_LENGTH_MAX);
  }
  return { lines, covers: statements.flatMap((statement) => coverageOf(statement, options)) };
}
