import { Controller, Get } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { AlertRecord } from '@ledgerhook/alerts';
import { countDifferences } from '@ledgerhook/billing';
import { AccessCache, Policies } from '@ledgerhook/entitlements';
import { countMessages } from '@ledgerhook/outbox';
import { Database, Operation } from '@ledgerhook/platform';
import { Settings } from '@ledgerhook/settings';
import { lastReconciledAt } from '@ledgerhook/reconciliation';
import { Inbox } from '@ledgerhook/webhook';
import { IsNull } from 'typeorm';
import { loadReplayResults, type ReplayResults } from './replay-results.store.js';
import { loadStoredSetup, type Setup } from './setup.store.js';

export interface Status {
  inbox: { pending: number; dead: number };
  outbox: { pending: number; dead: number };
  differences: { open: number };
  alerts: { open: number };
  lastReconciledAt: Date | null;
}

@ApiTags('Operations')
@Controller('v1/admin')
export class StatusController {
  constructor(
    private readonly database: Database,
    private readonly inbox: Inbox,
    private readonly cache: AccessCache,
    private readonly policies: Policies,
    private readonly settings: Settings,
  ) {}

  @Get('setup')
  @Operation('getSetup', 'Which of the first steps are done')
  async setup(): Promise<Setup> {
    const { mode, secretFiles, stripeKey } = this.settings;
    const stored = await loadStoredSetup(this.database, mode);
    return {
      secret: stored.event || secretFiles.STRIPE_WEBHOOK_SECRET === undefined,
      policy: (await this.policies.inForce(this.database)).document !== null,
      key: stripeKey !== null,
      ...stored,
    };
  }

  @Get('replays')
  @Operation('getReplays', 'How the latest bulk replays of events and of messages stand')
  replays(): Promise<ReplayResults> {
    return loadReplayResults(this.database);
  }

  @Get('status')
  @Operation('getStatus', 'What is waiting, and what needs a person')
  async status(): Promise<Status> {
    // Count the inbox first. If it is empty, everything that its events caused is then in the
    // other counts, and in this process's lookups.
    const inbox = await this.inbox.counts();
    if (inbox.pending === 0) await this.cache.catchUp();
    const { database } = this;
    return {
      inbox,
      outbox: await countMessages(database),
      differences: { open: await countDifferences(database, { states: ['open'] }) },
      alerts: { open: await database.repository(AlertRecord).countBy({ resolvedAt: IsNull() }) },
      lastReconciledAt: await lastReconciledAt(database),
    };
  }
}
