import { Column, Entity, PrimaryGeneratedColumn } from 'typeorm';

export const DIFFERENCE_STATES = ['open', 'repaired', 'dismissed'] as const;

/** A place where our records, Stripe's or the bank's disagree, or where we cannot be sure. */
@Entity('differences')
export class Difference {
  @PrimaryGeneratedColumn('identity', { type: 'bigint' }) id!: number;
  @Column('text') kind!: string;
  @Column('text') objectId!: string;
  /** The Stripe customer that the object belongs to. */
  @Column('text', { nullable: true }) customer!: string | null;
  /** Our facts when the difference was found. */
  @Column('json', { nullable: true }) local!: object | null;
  /** Stripe's facts at that time. */
  @Column('json', { nullable: true }) provider!: object | null;
  @Column('text') detail!: string;
  /** The run that first found it. */
  @Column('bigint', { nullable: true }) reconciliationId!: number | null;
  @Column('text') state!: (typeof DIFFERENCE_STATES)[number];
  @Column('timestamptz') openedAt!: Date;
  @Column('timestamptz', { nullable: true }) closedAt!: Date | null;
  /** Why it was dismissed. */
  @Column('text', { nullable: true }) note!: string | null;
}
