import { Column, Entity, PrimaryColumn, PrimaryGeneratedColumn } from 'typeorm';
import type { Day } from '../days.js';
import type { Total } from '../reading/statement-file.js';
import type { Coverage, Format } from '../reading/statement.js';
import type { Correction } from './corrections.js';
import type { Copy } from './replay.js';

export interface StoredCoverage extends Coverage {
  /** Empty if the account has no name. Release 0.1.0 did not record it. */
  account?: string;
}

@Entity('bank_statements')
export class ImportedStatement {
  @PrimaryGeneratedColumn('identity', { type: 'bigint' }) id!: number;
  /** The file's name, if it was given. */
  @Column('text', { nullable: true }) name!: string | null;
  @Column('text') format!: Format;
  @Column('json') accounts!: string[];
  @Column('json') covers!: StoredCoverage[];
  @Column('integer') lines!: number;
  /** How many of its lines no earlier statement holds. */
  @Column('integer') imported!: number;
  @Column('json') totals!: Total[];
  /** The mapping options that were given, which later files of this layout are read with. */
  @Column('json', { nullable: true }) correction!: Correction | null;
  /** What the bookkeeper said of its account. With null, its lines decide. */
  @Column('boolean', { nullable: true }) stripePaysHere!: boolean | null;
  /** True if release 0.1.0 imported it, and it is not certain which earlier lines it repeats. */
  @Column('boolean') hasGuessedCopies!: boolean;
  @Column('timestamptz') importedAt!: Date;
}

/** Lines are only read through this entity. An import writes them in bulk, with SQL. */
@Entity('bank_lines')
export class ImportedLine {
  @PrimaryColumn('bigint') id!: number;
  @Column('date') day!: Day;
  /** In minor units; negative if money left the account. */
  @Column('bigint') amount!: number;
  @Column('text') currency!: string;
  /** Whole for the finance and admin roles, and redacted for the others. */
  @Column('text') text!: string;
}

/** A line that a later statement holds too, in that statement's own words. */
@Entity('bank_line_copies')
export class LineCopy implements Copy {
  @PrimaryColumn('bigint') lineId!: number;
  @PrimaryColumn('bigint') statementId!: number;
  @Column('text') account!: string;
  @Column('text', { nullable: true }) text!: string | null;
}

/** A bank line from Stripe that matches no payout. */
@Entity('unmatched_deposits')
export class UnmatchedDeposit {
  @PrimaryColumn('bigint', { name: 'line_id' }) id!: number;
}
