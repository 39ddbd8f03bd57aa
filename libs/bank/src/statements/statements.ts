import { Injectable, NotFoundException } from '@nestjs/common';
import {
  Clock,
  Database,
  DetailedRefusal,
  distinct,
  HOUR_SECONDS,
  takeLock,
  type Transaction,
} from '@ledgerhook/platform';
import { IsNull, Not } from 'typeorm';
import { dayAt } from '../days.js';
import { Matcher, type MatchSummary } from '../matching/matcher.js';
import { readInThread } from '../reading/read-in-thread.js';
import type { StatementFile, Total } from '../reading/statement-file.js';
import {
  BadStatement,
  option,
  type Coverage,
  type Format,
  type ReadOptions,
  type StatementLine,
  type TableView,
} from '../reading/statement.js';
import { correctionOf, rememberedMappings } from './corrections.js';
import { amendLines, insertCopies, insertLines, loadBookedAlike } from './lines.store.js';
import { mergeLines } from './overlap.js';
import { ImportedStatement } from './statement.entity.js';
import { deleteStatement, findGuessedHolders, handOverSharedLines } from './take-back.store.js';

// Small batches let the garbage collector free the lines early. With batches of 10,000,
// a 49 MiB file takes 90 MB more.
const BATCH = 250;
const LINES_SHOWN = 10;
// The bank's date can be ahead of UTC by this much.
const TIME_ZONE_AHEAD_SECONDS = 14 * HOUR_SECONDS;

export interface Imported extends MatchSummary {
  /** Null in a dry run. */
  id: number | null;
  format: Format;
  lines: number;
  imported: number;
  duplicates: number;
  covers: Coverage[];
  totals: Total[];
  /** Up to 10 lines, as they were understood. */
  firstLines: StatementLine[];
  /** The columns of a CSV or a workbook, and how they were understood. */
  table: TableView | null;
}

export interface TakenBack extends MatchSummary {
  id: number;
  /** The lines that no other statement holds. */
  removedLines: number;
  /** Imports of release 0.1.0 that have kept lines of this one, though they may not hold them. */
  uncertainStatements: number[];
}

export interface ImportOptions extends ReadOptions {
  name?: string;
  stripePaysHere?: boolean;
}

function firstOf(lines: Iterable<StatementLine>): StatementLine[] {
  const first: StatementLine[] = [];
  for (const line of lines) if (first.push(line) === LINES_SHOWN) break;
  return first;
}

@Injectable()
export class Statements {
  constructor(
    private readonly database: Database,
    private readonly matcher: Matcher,
    private readonly clock: Clock,
  ) {}

  async read(bytes: Uint8Array, options: ReadOptions): Promise<StatementFile> {
    const corrected = await this.database.repository(ImportedStatement).find({
      select: { id: true, correction: true },
      where: { correction: Not(IsNull()) },
      order: { id: 'ASC' },
    });
    const corrections = corrected.map(({ correction }) => correction!);
    const remembered = rememberedMappings(corrections, options.account ?? '');
    const today = dayAt(this.clock.nowSeconds());
    const file = await readInThread(bytes, { ...options, remembered, today }).catch(
      (error: unknown) => {
        if (!(error instanceof BadStatement)) throw error;
        throw new DetailedRefusal(400, error.message, { table: error.table });
      },
    );

    const latestDay = dayAt(this.clock.nowSeconds() + TIME_ZONE_AHEAD_SECONDS);
    const future = file.covers.find(({ to }) => to > latestDay);
    if (future) {
      const detail =
        `The period ends on ${future.to}, which is in the future. Check the order of the dates, ` +
        `or give the last day that the file covers, such as ${option('to', today)}.`;
      throw new DetailedRefusal(400, detail, { table: file.table });
    }
    return file;
  }

  /** Stores the lines and matches payouts against them, all in one transaction. */
  async import(tx: Transaction, file: StatementFile, options: ImportOptions): Promise<Imported> {
    const { format, totals, table } = file;
    const lines = file.lines.length;
    // Without the lock, two imports of one file at the same time would both add its lines.
    await takeLock(tx, 'bank');
    const { id } = await tx.repository(ImportedStatement).save({
      name: options.name ?? null,
      format,
      accounts: distinct(file.covers.map(({ account }) => account)),
      covers: file.covers,
      lines,
      totals,
      correction: correctionOf(table, options),
      stripePaysHere: options.stripePaysHere ?? null,
      importedAt: this.clock.now(),
    });
    let imported = 0;
    for (const batch of file.lines.batches(BATCH)) {
      const { added, amended, copies } = mergeLines(
        await loadBookedAlike(tx, batch),
        batch,
        format,
      );
      await insertLines(tx, added, id);
      await amendLines(tx, amended);
      await insertCopies(
        tx,
        copies.map(({ lineId, account, text }) => ({ lineId, statementId: id, account, text })),
      );
      imported += added.length;
    }
    await tx.repository(ImportedStatement).update({ id }, { imported });
    return {
      id,
      format,
      lines,
      imported,
      duplicates: lines - imported,
      covers: file.covers.map(({ currency, from, to }) => ({ currency, from, to })),
      totals,
      firstLines: firstOf(file.lines),
      table: table ?? null,
      ...(await this.matcher.match(tx)),
    };
  }

  /** Leaves the lines, matches and differences as they would be if the statement had never come. */
  async takeBack(tx: Transaction, id: number): Promise<TakenBack> {
    await takeLock(tx, 'bank');
    const all = await tx.repository(ImportedStatement).find({ select: { id: true, format: true } });
    const formats = new Map(all.map((statement) => [statement.id, statement.format]));
    if (!formats.has(id)) throw new NotFoundException('There is no such statement.');
    const uncertainStatements = await findGuessedHolders(tx, id);
    await handOverSharedLines(tx, id, formats);
    const removedLines = await deleteStatement(tx, id);
    const summary = await this.matcher.match(tx, { isUndo: true });
    return { id, removedLines, uncertainStatements, ...summary };
  }
}
