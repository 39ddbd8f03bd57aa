import { Column, Entity, PrimaryColumn } from 'typeorm';

/** One row for each id that a customer had when its trial began. The access itself is a source. */
@Entity('trials')
export class StartedTrial {
  @PrimaryColumn('text') customer!: string;
  @Column('text') sourceId!: string;
  /** Its end as it was planned, in Unix seconds. */
  @Column('bigint') endsAt!: number;
  /** When `trial.ending` is due. Only one of a trial's rows has it, and only until it is sent. */
  @Column('bigint', { nullable: true }) remindAt!: number | null;
}

export function dueRemindersSql(now: number): string {
  return `SELECT customer FROM ledgerhook.trials WHERE remind_at <= ${now} ORDER BY remind_at LIMIT 100`;
}
