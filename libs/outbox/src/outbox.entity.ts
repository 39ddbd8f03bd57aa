import { Column, Entity, PrimaryColumn, PrimaryGeneratedColumn } from 'typeorm';
import type { DeliveryAttempt } from './delivery/reply.js';
import type { MessageType } from './messages.js';

export const DELIVERY_STATES = ['pending', 'delivered', 'dead'] as const;
export type DeliveryState = (typeof DELIVERY_STATES)[number];

@Entity('outbox_events')
export class MessageRecord {
  @PrimaryColumn('bigint') id!: number;
  @Column('text') key!: string;
  @Column('text') type!: MessageType;
  /** Null once a once-only message is pruned, by which time it has no deliveries. */
  @Column('json', { nullable: true }) data!: object;
  @Column('timestamptz') createdAt!: Date;
}

/** One message for one destination. */
@Entity('deliveries')
export class Delivery {
  @PrimaryColumn('bigint') id!: number;
  @Column('bigint') messageId!: number;
  @Column('integer') destinationId!: number;
  @Column('text') state!: DeliveryState;
  @Column('text', { nullable: true }) reason!: string | null;
  @Column('integer') failures!: number;
  @Column('jsonb') attempts!: DeliveryAttempt[];
  @Column('timestamptz', { nullable: true }) nextAttemptAt!: Date | null;
  @Column('uuid', { nullable: true }) lease!: string | null;
  @Column('timestamptz', { nullable: true }) finishedAt!: Date | null;
  /** When the last bulk replay that included it began. */
  @Column('timestamptz', { nullable: true, select: false }) bulkReplayAt?: Date;
}

@Entity('destinations')
export class DestinationRecord {
  @PrimaryGeneratedColumn('identity', { type: 'integer' }) id!: number;
  @Column('text') urlDigest!: string;
  @Column('text') redactedUrl!: string;
  @Column('text') secretEnv!: string;
  @Column('text', { nullable: true }) name!: string | null;
  @Column('integer', { nullable: true }) position!: number | null;
  /** The first failure since it last accepted a message. */
  @Column('timestamptz', { nullable: true }) failingSince!: Date | null;
}

/**
 * Sends one type of message to one destination. A new policy that lacks a route
 * only sets `closesAt`, because a process with another file may still be running.
 */
@Entity('routes')
export class Route {
  @PrimaryColumn('text') type!: MessageType;
  @PrimaryColumn('integer') destinationId!: number;
  @Column('boolean') isOpen!: boolean;
  @Column('timestamptz', { nullable: true }) closesAt!: Date | null;
}
