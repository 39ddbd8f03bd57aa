import { Injectable } from '@nestjs/common';
import { Clock, Database, takeLock } from '@ledgerhook/platform';
import { dayAt } from '../days.js';
import { Matcher, type Tally } from '../matching/matcher.js';
import { amendLines, insertLines, insertStatement, loadBookedAlike } from './lines.store.js';
import { batchesOf, mergeLines } from './overlap.js';
import { readAside } from './read-aside.js';
import type { Coverage, ReadOptions } from './statement.js';

const BATCH = 10_000;

export interface Imported extends Tally {
  id: number;
  lines: number;
  imported: number;
  duplicates: number;
  covers: Coverage[];
}

@Injectable()
export class Statements {
  constructor(
    private readonly database: Database,
    private readonly matcher: Matcher,
    private readonly clock: Clock,
  ) {}

  /** All of the file or none of it, and matched by the time it commits. */
  async import(bytes: Uint8Array, options: ReadOptions): Promise<Imported> {
    const today = dayAt(this.clock.nowSeconds());
    const { lines, covers } = await readAside(bytes, { ...options, today });
    const batches = [...batchesOf(lines, BATCH)];
    return this.database.transaction(async (tx) => {
      // Two imports of one file would otherwise each find its lines new.
      await takeLock(tx, 'bank');
      const id = await insertStatement(tx, options.format, covers, this.clock.now());
      let imported = 0;
      for (const batch of batches) {
        const { added, amended } = mergeLines(
          await loadBookedAlike(tx, batch),
          batch,
          options.format,
        );
        await insertLines(tx, added, id);
        await amendLines(tx, amended);
        imported += added.length;
      }
      const duplicates = lines.length - imported;
      return {
        id,
        lines: lines.length,
        imported,
        duplicates,
        covers,
        ...(await this.matcher.match(tx)),
      };
    });
  }
}
