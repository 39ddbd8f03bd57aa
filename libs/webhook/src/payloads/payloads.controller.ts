import { Controller, Get, Param, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { Policies } from '@ledgerhook/entitlements';
import { Database, Operation, validId, validInput } from '@ledgerhook/platform';
import { redactedPayload } from '@ledgerhook/stripe';
import { loadPayloads } from './payloads.store.js';
import { Inbox } from '../inbox.js';
import { PayloadKeys } from './payload-keys.js';
import { EventQuery, found } from '../events.controller.js';

export interface PayloadView {
  /** The event as Stripe sent it, with `[redacted]` in place of each hidden value. */
  payload: object | null;
  /** Where there is no payload: why, as a sentence. */
  removed: string | null;
}

@ApiTags('Events')
@Controller('v1/admin/events/:eventId/payload')
export class PayloadsController {
  constructor(
    private readonly database: Database,
    private readonly inbox: Inbox,
    private readonly keys: PayloadKeys,
    private readonly policies: Policies,
  ) {}

  @Get()
  @Operation('getEventPayload', 'An event’s payload, without personal details and secrets', {
    404: 'No event of this id is in the inbox.',
  })
  async one(
    @Param('eventId', validId) eventId: string,
    @Query(validInput) { account }: EventQuery,
  ): Promise<PayloadView> {
    const { id: seq } = found(await this.inbox.stored(eventId, account));
    const plain = (await loadPayloads(this.database, this.keys, [seq])).get(seq)!;
    if (!Buffer.isBuffer(plain)) return { payload: null, removed: plain.reason };
    const { customerKey } = await this.policies.inForce(this.database);
    const event: unknown = JSON.parse(plain.toString());
    return { payload: redactedPayload(event, customerKey) as object, removed: null };
  }
}
