import { Injectable, type OnModuleInit } from '@nestjs/common';
import { Outbox, type Message } from '@ledgerhook/outbox';
import {
  Clock,
  Database,
  isoFromSeconds,
  Jobs,
  MAINTENANCE,
  type Transaction,
} from '@ledgerhook/platform';
import { Any } from 'typeorm';
import { loadSource } from '../access/sources.store.js';
import { trialOf } from '../access/trials.js';
import { dueRemindersSql, StartedTrial } from './started-trial.entity.js';
import { customerOf } from '../access/source.js';

/** Sends `trial.ending`. If two workers do it at once, the outbox drops the second message by its key. */
@Injectable()
export class TrialReminders implements OnModuleInit {
  constructor(
    private readonly database: Database,
    private readonly outbox: Outbox,
    private readonly jobs: Jobs,
    private readonly clock: Clock,
  ) {}

  onModuleInit(): void {
    this.jobs.register<string>({
      queue: MAINTENANCE,
      name: 'remind-trials',
      due: () => dueRemindersSql(this.clock.nowSeconds()),
      handle: (customers) => this.database.transaction((tx) => this.remind(tx, customers)),
    });
  }

  private async remind(tx: Transaction, customers: string[]): Promise<{ messages: number }> {
    const due = { customer: Any(customers) };
    const messages: Message[] = [];
    for (const { sourceId: id, endsAt: plannedEnd } of await tx
      .repository(StartedTrial)
      .findBy(due)) {
      const source = (await loadSource(tx, id))!;
      const { plan, endsAt } = trialOf(source);
      // A purchase or an operator has ended it early.
      if (endsAt !== plannedEnd) continue;
      const customer = customerOf(source);
      const data = { id, endsAt: isoFromSeconds(endsAt), plan, customer };
      messages.push({ type: 'trial.ending', key: `${id}:${endsAt}`, data });
    }
    await this.outbox.write(tx, messages, this.clock.now());
    await tx.repository(StartedTrial).update(due, { remindAt: null });
    return { messages: messages.length };
  }
}
