import type { Mode } from '@ledgerhook/settings';
import { Column, Entity, PrimaryColumn } from 'typeorm';

export const EVENTS_QUEUE = 'stripe-events';
export const APPLY_EVENTS = 'apply-events';

export const EVENT_STATES = ['pending', 'processed', 'ignored', 'dead'] as const;
export type EventState = (typeof EVENT_STATES)[number];

export const EVENT_OUTCOMES = [
  'applied',
  'unchanged',
  'repeated',
  'stale',
  'refused',
  'awaiting_read',
  'failed',
] as const;
export type EventOutcome = (typeof EVENT_OUTCOMES)[number];

export interface Attempt {
  at: string;
  outcome: string;
  /** The order rule that decided. */
  rule?: string;
  error?: string;
}

/** A row of the view that joins an event with its state row, or with its batch's results. */
@Entity('inbox')
export class StoredEvent {
  @PrimaryColumn('bigint', { name: 'seq' }) id!: number;
  @Column('text') provider!: string;
  @Column('text') account!: string;
  @Column('text') eventId!: string;
  @Column('text') mode!: Mode;
  @Column('text') type!: string;
  @Column('text', { nullable: true }) objectId!: string | null;
  @Column('text', { nullable: true }) customerId!: string | null;
  @Column('text', { nullable: true }) requestId!: string | null;
  @Column('timestamptz') createdAt!: Date;
  @Column('timestamptz') receivedAt!: Date;
  @Column('text') secretFingerprint!: string;
  @Column('bigint') duplicates!: number;
  @Column('text') state!: EventState;
  @Column('text', { nullable: true }) outcome!: string | null;
  @Column('text', { nullable: true }) reason!: string | null;
  @Column('jsonb') attempts!: Attempt[];
  @Column('timestamptz', { nullable: true }) nextAttemptAt!: Date | null;
  @Column('timestamptz', { nullable: true }) finishedAt!: Date | null;
}
