import { BadRequestException, Injectable } from '@nestjs/common';
import type { Usage } from '@ledgerhook/client';
import {
  Clock,
  Database,
  DAY_SECONDS,
  findPage,
  isoOrNull,
  sumOf,
  type Page,
  type PageQuery,
} from '@ledgerhook/platform';
import { In } from 'typeorm';
import { loadUnsettledReservations } from '../balance/accounts.store.js';
import { Accounts, unknownName } from '../balance/accounts.js';
import { holdersOf } from '../balance/ownership.js';
import { CreditEntry, loadDailyUsage, loadLotsOfHolders } from './ledger.store.js';
import { hasExpired } from './lot.js';
import type { LotView, ReservationView } from './views.js';

const LISTED_MAX = 200;
const USAGE_DAYS_DEFAULT = 30;

/** What lies behind a balance. */
@Injectable()
export class Ledger {
  constructor(
    private readonly database: Database,
    private readonly accounts: Accounts,
    private readonly clock: Clock,
  ) {}

  async entries(customer: string, name: string, page: PageQuery): Promise<Page<CreditEntry>> {
    const { holders } = await this.ownerOf(customer, name);
    return findPage(this.database, CreditEntry, page, { holder: In(holders), name });
  }

  async lots(customer: string, name: string): Promise<LotView[]> {
    const { holders } = await this.ownerOf(customer, name);
    const lots = await loadLotsOfHolders(this.database, holders, name, LISTED_MAX);
    return lots.map((lot) => {
      const { key, holder, kind, given, takenBack, remaining } = lot;
      const newlyExpired = hasExpired(lot, this.clock.nowSeconds()) ? Math.max(0, remaining) : 0;
      const expiresAt = isoOrNull(lot.expiresAt);
      return {
        key,
        holder,
        kind,
        given,
        takenBack,
        expired: lot.expired + newlyExpired,
        remaining: remaining - newlyExpired,
        expiresAt,
      };
    });
  }

  async reservations(customer: string, name: string): Promise<ReservationView[]> {
    const { ids, holders } = await this.ownerOf(customer, name);
    const unsettled = await loadUnsettledReservations(this.database, ids, name, LISTED_MAX);
    return unsettled
      .filter(({ parts }) => parts.some(({ holder }) => holders.includes(holder)))
      .map(({ id, key, amount, expiresAtMs }) => ({
        id,
        key,
        amount,
        state: expiresAtMs > this.clock.nowMs() ? 'open' : 'expired',
        expiresAt: new Date(expiresAtMs).toISOString(),
      }));
  }

  async usage(customer: string, name: string, fromText?: string, toText?: string): Promise<Usage> {
    // One more millisecond, so that the default includes a spend of this very moment.
    const to = new Date(toText ?? this.clock.nowMs() + 1);
    const from = new Date(fromText ?? to.getTime() - USAGE_DAYS_DEFAULT * DAY_SECONDS * 1000);
    if (from >= to) throw new BadRequestException('from must be before to');
    const { holders } = await this.ownerOf(customer, name);
    const days = await loadDailyUsage(this.database, holders, name, from, to);
    const used = sumOf(days, (day) => day.used);
    if (!Number.isSafeInteger(used))
      throw new BadRequestException(
        'The usage of this period is too large to be exact. Ask for a shorter one.',
      );
    return {
      from: from.toISOString(),
      to: to.toISOString(),
      used,
      overage: sumOf(days, (day) => day.overage),
      days,
    };
  }

  private async ownerOf(
    customer: string,
    name: string,
  ): Promise<{ ids: string[]; holders: string[] }> {
    const { ids, sources, policy } = (await this.accounts.owners(this.database, [customer]))[0]!;
    if (!policy.credits.has(name)) throw unknownName(name);
    return { ids, holders: holdersOf(ids, sources) };
  }
}
