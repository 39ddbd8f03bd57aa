import { Column, Entity, PrimaryColumn } from 'typeorm';
import type { Day } from '../days.js';
import type { BankMatch, Match } from '../matching/match.js';
import type { Totals } from './totals.js';

export type Itemisation = 'pending' | 'itemised' | 'mismatch' | 'unavailable';

/** A copy of a mirrored payout, with its match at the bank and the sums of what it paid out. */
@Entity('payouts')
export class Payout {
  @PrimaryColumn('text') id!: string;
  /** The cursor for paging. It also orders payouts that were created in the same second. */
  @Column('bigint') seq!: number;
  @Column('text') account!: string;
  @Column('text') status!: string;
  @Column('bigint', { nullable: true }) amount!: number | null;
  @Column('text', { nullable: true }) currency!: string | null;
  @Column('bigint') created!: number;
  @Column('date', { nullable: true }) arrivalDate!: Day | null;
  @Column('boolean') automatic!: boolean;
  @Column('text', { nullable: true }) failureCode!: string | null;
  @Column('text', { nullable: true }) traceId!: string | null;
  @Column('bigint', { nullable: true }) settledLineId!: number | null;
  @Column('text', { nullable: true }) descriptor!: string | null;
  @Column('json') rejectedLineIds!: number[];
  @Column('text') bankMatch!: BankMatch;
  @Column('text', { nullable: true }) matchedBy!: Match['matchedBy'];
  @Column('json') lineIds!: number[];
  @Column('text') itemisation!: Itemisation;
  @Column('text', { nullable: true }) itemisationNote!: string | null;
  @Column('json', { nullable: true }) totals!: Totals | null;
}
