import { ConflictException, Injectable, NotFoundException } from '@nestjs/common';
import { Database, type Transaction } from '@ledgerhook/platform';
import { dayAt, type Day } from '../days.js';
import { Payout } from '../payouts/payout.entity.js';
import { findFreeLines, loadLines } from '../statements/lines.store.js';
import type { ImportedLine } from '../statements/statement.entity.js';
import { isExpected } from './match.js';
import { Matcher } from './matcher.js';

function found(payout: Payout | null | undefined): Payout {
  if (!payout) throw new NotFoundException('There is no such payout.');
  return payout;
}

/** What an operator says about a payout's bank line. It outranks every rule of matching. */
@Injectable()
export class ManualMatches {
  constructor(
    private readonly database: Database,
    private readonly matcher: Matcher,
  ) {}

  async candidates(id: string, onDay: Day | undefined): Promise<ImportedLine[]> {
    await this.matcher.catchUp();
    const { amount, currency, arrivalDate, created } = found(
      await this.database.repository(Payout).findOneBy({ id }),
    );
    if (amount === null || currency === null) return [];
    const day = arrivalDate ?? dayAt(created);
    return findFreeLines(this.database, { amount, currency, day }, onDay);
  }

  async settle(tx: Transaction, id: string, lineId: number): Promise<void> {
    const payouts = await this.matcher.lockPayouts(tx);
    const payout = found(payouts.find((one) => one.id === id));
    const [line] = await loadLines(tx, [lineId]);
    if (!line) throw new NotFoundException('There is no such bank line.');
    if (!isExpected(payout)) throw new ConflictException(`The payout is ${payout.status}.`);
    if (line.currency !== payout.currency)
      throw new ConflictException("The line is not in the payout's currency.");
    if (line.amount * (payout.amount ?? 0) < 0)
      throw new ConflictException('The line moves money the other way than the payout does.');
    const holder = payouts.find(
      (other) => other !== payout && isExpected(other) && other.settledLineId === lineId,
    );
    if (holder) throw new ConflictException(`The line is already settled as ${holder.id}.`);
    const rejectedLineIds = payout.rejectedLineIds.filter((rejected) => rejected !== lineId);
    await this.save(tx, id, { settledLineId: lineId, rejectedLineIds });
  }

  async unsettle(tx: Transaction, id: string): Promise<void> {
    const { matchedBy } = await this.current(tx, id);
    if (matchedBy !== null && matchedBy !== 'operator')
      throw new ConflictException('No operator made this match. Reject its line instead.');
    await this.save(tx, id, { settledLineId: null });
  }

  async reject(tx: Transaction, id: string, lineId: number): Promise<void> {
    const { lineIds, rejectedLineIds } = await this.current(tx, id);
    if (!lineIds.includes(lineId))
      throw new ConflictException('That line is neither matched nor proposed for this payout.');
    await this.save(tx, id, { settledLineId: null, rejectedLineIds: [...rejectedLineIds, lineId] });
  }

  private async current(tx: Transaction, id: string): Promise<Payout> {
    await this.matcher.match(tx);
    return found(await tx.repository(Payout).findOneBy({ id }));
  }

  private async save(
    tx: Transaction,
    id: string,
    choice: Partial<Pick<Payout, 'settledLineId' | 'rejectedLineIds'>>,
  ): Promise<void> {
    await tx.repository(Payout).update({ id }, choice);
    await this.matcher.match(tx);
  }
}
