import { Injectable, type OnModuleInit } from '@nestjs/common';
import { Alerts, type Alert } from '@ledgerhook/alerts';
import {
  CHANGED_PAYOUTS_DUE,
  closeDifferences,
  findDifferences,
  forgetDifferences,
  hasChangedPayouts,
  openDifferences,
  takeChangedPayouts,
  type DifferenceKey,
} from '@ledgerhook/billing';
import { Policies } from '@ledgerhook/entitlements';
import {
  Clock,
  Database,
  Jobs,
  MAINTENANCE,
  takeLock,
  type Transaction,
} from '@ledgerhook/platform';
import equal from 'fast-deep-equal';
import { Payout } from '../payouts/payout.entity.js';
import {
  clearOutdated,
  ITEMISING_JOB,
  OUTDATED_MATCHES_DUE,
  saveMatches,
  savePayouts,
} from '../payouts/payouts.store.js';
import {
  loadCoverage,
  loadLines,
  loadLinesToMatch,
  replaceUnmatched,
} from '../statements/lines.store.js';
import { matchPayouts, type BankMatch, type Match } from './match.js';
import {
  LINE_PREFIX,
  PAYOUT_DIFFERENCE_KINDS,
  payoutDifferences,
  settledBeforeImport,
  type PayoutDifference,
} from './payout-differences.js';

const CHANGES_SHOWN = 100;

export interface PayoutChange extends Pick<Payout, 'id' | 'amount' | 'currency' | 'arrivalDate'> {
  from: BankMatch;
  to: BankMatch;
}

export interface MatchSummary {
  payouts: Record<Exclude<BankMatch, 'not_expected'>, number>;
  unmatchedDeposits: number;
  /** How many payouts have another `bankMatch` or other lines than before. */
  changed: number;
  /** Up to 100 of them, oldest first. */
  changes: PayoutChange[];
}

const keyOf = ({ kind, objectId }: DifferenceKey): string => `${kind} ${objectId}`;

function alertsOf(differences: PayoutDifference[]): Alert[] {
  return differences.flatMap(({ kind, objectId, detail }) =>
    kind === 'unmatched_deposit'
      ? []
      : { kind, subject: objectId, customer: null, message: detail },
  );
}

/** Matches payouts to bank lines, and opens and closes the differences and alerts about them. */
@Injectable()
export class Matcher implements OnModuleInit {
  constructor(
    private readonly database: Database,
    private readonly alerts: Alerts,
    private readonly policies: Policies,
    private readonly jobs: Jobs,
    private readonly clock: Clock,
  ) {}

  onModuleInit(): void {
    this.jobs.register({
      queue: MAINTENANCE,
      name: 'payout-matching',
      due: () => `(${CHANGED_PAYOUTS_DUE}) UNION ALL (${OUTDATED_MATCHES_DUE})`,
      handle: () => this.catchUp(),
    });
  }

  /** Matches again if a payout has changed. Routes call this too, so they never wait for the job. */
  async catchUp(): Promise<MatchSummary['payouts'] | null> {
    const isDue =
      (await hasChangedPayouts(this.database)) ||
      (await this.database.query(OUTDATED_MATCHES_DUE)).length > 0;
    if (!isDue) return null;
    return (await this.database.transaction((tx) => this.match(tx))).payouts;
  }

  /** `isUndo` is for a statement that was just taken back: the differences that it caused are deleted, not closed. */
  async match(tx: Transaction, { isUndo = false } = {}): Promise<MatchSummary> {
    const payouts = await this.lockPayouts(tx);
    const matching = matchPayouts(payouts, await loadLinesToMatch(tx), await loadCoverage(tx));
    const matchOf = ({ id }: Payout): Match => matching.matches.get(id)!;

    const counts = { matched: 0, proposed: 0, awaiting: 0, missing: 0, ambiguous: 0 };
    for (const { bankMatch } of matching.matches.values())
      if (bankMatch !== 'not_expected') counts[bankMatch]++;
    const changed = payouts.filter((payout) => {
      const { bankMatch, matchedBy, lineIds } = payout;
      return !equal(matchOf(payout), { bankMatch, matchedBy, lineIds });
    });
    await saveMatches(
      tx,
      changed.map((payout) => ({ id: payout.id, ...matchOf(payout) })),
    );
    await clearOutdated(tx);
    await replaceUnmatched(
      tx,
      matching.unmatched.map(({ id }) => id),
    );
    const { importCutoff } = await this.policies.inForce(tx);
    const { added, ended } = await this.compare(
      tx,
      payoutDifferences(payouts, matching),
      settledBeforeImport(payouts, importCutoff),
    );
    if (isUndo) {
      const wereMissing = changed
        .filter(({ bankMatch }) => bankMatch === 'missing')
        .map(({ id }) => ({ kind: 'payout_missing', objectId: id }));
      // Taking back the days that were covered ends this difference, though the candidates may stay.
      const wereUnconfirmed = ended.filter(({ kind, objectId }) => {
        const payout = kind === 'payout_unconfirmed' && payouts.find(({ id }) => id === objectId);
        return payout && ['proposed', 'ambiguous'].includes(payout.bankMatch);
      });
      const ofLines = await this.ofDeletedLines(tx);
      await forgetDifferences(tx, [...added, ...wereMissing, ...wereUnconfirmed, ...ofLines]);
    }
    await this.record(tx, added, ended);

    const changes = changed.slice(0, CHANGES_SHOWN).map((payout) => {
      const { id, amount, currency, arrivalDate, bankMatch: from } = payout;
      return { id, amount, currency, arrivalDate, from, to: matchOf(payout).bankMatch };
    });
    const unmatchedDeposits = matching.unmatched.length;
    return { payouts: counts, unmatchedDeposits, changed: changed.length, changes };
  }

  /** All payouts, oldest first, with what Stripe has said of them since they were last matched. */
  async lockPayouts(tx: Transaction): Promise<Payout[]> {
    // Without the lock, a payout and a statement that commit at the same time would miss each other.
    await takeLock(tx, 'bank');
    const changed = await takeChangedPayouts(tx);
    if (changed.length > 0) {
      await savePayouts(tx, this.clock, changed);
      tx.afterCommit(() => this.jobs.enqueueDue(ITEMISING_JOB));
    }
    return tx.repository(Payout).find({ order: { created: 'ASC', seq: 'ASC' } });
  }

  private async ofDeletedLines(tx: Transaction): Promise<DifferenceKey[]> {
    const deposits = await findDifferences(tx, { kinds: ['unmatched_deposit'] });
    const lineIdOf = ({ objectId }: DifferenceKey): number =>
      Number(objectId.slice(LINE_PREFIX.length));
    const stored = new Set((await loadLines(tx, deposits.map(lineIdOf))).map(({ id }) => id));
    return deposits.filter((deposit) => !stored.has(lineIdOf(deposit)));
  }

  private async compare(
    tx: Transaction,
    current: PayoutDifference[],
    tooOld: Set<string>,
  ): Promise<{ added: PayoutDifference[]; ended: PayoutDifference[] }> {
    // Dismissed differences count as recorded, so that they are not opened again.
    const filter = { kinds: PAYOUT_DIFFERENCE_KINDS, states: ['open', 'dismissed'] } as const;
    const recorded = (await findDifferences(tx, filter)) as PayoutDifference[];
    const [currentKeys, recordedKeys] = [new Set(current.map(keyOf)), new Set(recorded.map(keyOf))];
    const added = current.filter(
      (one) => !recordedKeys.has(keyOf(one)) && !tooOld.has(one.objectId),
    );
    const ended = recorded.filter((one) => !currentKeys.has(keyOf(one)));
    return { added, ended };
  }

  private async record(
    tx: Transaction,
    added: PayoutDifference[],
    ended: PayoutDifference[],
  ): Promise<void> {
    const now = this.clock.now();
    await closeDifferences(tx, ended, now);
    await openDifferences(tx, added, now);
    await this.alerts.resolve(tx, alertsOf(ended), now);
    await this.alerts.raise(tx, alertsOf(added), now);
  }
}
