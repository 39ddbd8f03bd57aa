import {
  BadRequestException,
  Body,
  Controller,
  Get,
  HttpCode,
  Param,
  Post,
  Query,
} from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { Operator, RequiredNote } from '@ledgerhook/auth';
import { loadObjects } from '@ledgerhook/billing';
import { Database, DryRunQuery, Operation, validId, validInput } from '@ledgerhook/platform';
import { Settings } from '@ledgerhook/settings';
import { PayloadErasure, Payloads, type ErasureBacklog, type KeyStatus } from '@ledgerhook/webhook';
import type { WithEffect } from '@ledgerhook/entitlements';
import { Erasure } from './erasure.js';

export interface DataStatus {
  keys: KeyStatus[];
  unencrypted: number;
  retention: { days: number | null; removed: number };
  erasure: ErasureBacklog;
}

export interface ErasureView extends ErasureBacklog, WithEffect {
  customer: string;
  /** The Stripe customers that are known so far under this id. */
  stripeCustomers: string[];
}

@ApiTags('Operations')
@Controller('v1/admin')
export class DataController {
  constructor(
    private readonly database: Database,
    private readonly erasure: Erasure,
    private readonly payloads: Payloads,
    private readonly payloadErasure: PayloadErasure,
    private readonly settings: Settings,
  ) {}

  @Get('data')
  @Operation(
    'getDataStatus',
    'The payloads under each key, retention, and what erasure has left to do',
  )
  async status(): Promise<DataStatus> {
    const { keys, unencrypted, removed } = await this.payloads.count();
    return {
      keys,
      unencrypted,
      retention: { days: this.settings.payloadRetentionDays, removed },
      erasure: await this.payloadErasure.backlog(),
    };
  }

  @Post('customers/:id/erase')
  @HttpCode(200)
  @Operation(
    'eraseCustomer',
    'Remove a customer’s personal data permanently; money facts and access stay',
    { 404: 'No customer has this id.', 409: 'It is an e-mail address or a name. See `choices`.' },
  )
  async erase(
    @Operator() operator: string,
    @Param('id', validId) customer: string,
    @Query(validInput) { dryRun }: DryRunQuery,
    @Body(validInput) { note }: RequiredNote,
  ): Promise<ErasureView> {
    await this.requireCustomer(customer);
    const erased = await this.erasure.erase(customer, { operator, note, dryRun });
    return { customer, ...erased, ...(await this.payloadErasure.backlog()) };
  }

  /**
   * Refuses an id such as an invoice's, which would erase its whole customer. A checkout's id is
   * accepted for a guest, who has no other.
   */
  private async requireCustomer(id: string): Promise<void> {
    const [found] = await loadObjects(this.database, [id]);
    if (!found || found.type === 'customer') return;
    if (found.type === 'checkout.session' && !found.links.customer) return;
    throw new BadRequestException(`That is the id of a Stripe ${found.type}. Give its customer's.`);
  }
}
