import {
  BadRequestException,
  ConflictException,
  Controller,
  Get,
  HttpCode,
  HttpException,
  Param,
  Post,
  Query,
} from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { CheckoutReply } from '@ledgerhook/client';
import { Checkouts } from './purchases/checkouts.js';
import { loadObjects } from './mirror/objects.store.js';
import { Clock, Database, IdField, Operation, validId, validInput } from '@ledgerhook/platform';
import { Settings } from '@ledgerhook/settings';
import { OpenTo, Operator, audit, isWithinLimit } from '@ledgerhook/auth';
import { asHttpError, StripeRefusal } from '@ledgerhook/stripe';

// The id comes from the buyer's browser, and each sync costs about four of Stripe's rationed calls.
const SYNC_LIMIT = { action: 'sync_checkout', windowMs: 60_000, forOneSubject: 5, inAll: 120 };

class SyncCheckoutQuery {
  @IdField({ optional: true, description: 'The connected account that it is on.' })
  account?: string;
}

@ApiTags('Checkouts')
@OpenTo('application')
@Controller('v1/checkouts/:checkoutId')
export class CheckoutsController {
  constructor(
    private readonly checkouts: Checkouts,
    private readonly database: Database,
    private readonly settings: Settings,
    private readonly clock: Clock,
  ) {}

  @Get()
  @Operation('getCheckout', 'Whether the access that a checkout bought is there yet')
  async state(@Param('checkoutId', validId) id: string): Promise<CheckoutReply> {
    return { state: await this.checkouts.state(id) };
  }

  @Post('sync')
  @OpenTo('support')
  @HttpCode(200)
  @Operation('syncCheckout', 'Read a checkout from Stripe now, without waiting for its events', {
    409: 'The service has no STRIPE_SECRET_KEY.',
    429: 'Over 5 a minute for this checkout, or 120 in all.',
    502: 'Stripe refused a call.',
  })
  async sync(
    @Operator() operator: string,
    @Param('checkoutId', validId) id: string,
    @Query(validInput) { account }: SyncCheckoutQuery,
  ): Promise<CheckoutReply> {
    if (!/^cs_\w+$/.test(id)) return { state: 'unknown' };
    if (account !== undefined && !this.settings.connectedAccounts.has(account)) {
      throw new BadRequestException('account must be one of STRIPE_CONNECTED_ACCOUNTS');
    }
    if ((await this.checkouts.state(id)) === 'ready') return { state: 'ready' };
    if (this.settings.stripeKey === null)
      throw new ConflictException('Reading a checkout from Stripe needs STRIPE_SECRET_KEY.');

    const [known] = await loadObjects(this.database, [id]);
    await this.countAndAudit(operator, id, known?.links.customer ?? null);
    await this.checkouts.sync(id, known?.account ?? account ?? '').catch((error: unknown) => {
      if (!(error instanceof StripeRefusal && error.status === 404)) asHttpError(error);
    });
    return this.state(id);
  }

  private countAndAudit(operator: string, id: string, customer: string | null): Promise<void> {
    return this.database.transaction(async (tx) => {
      if (!(await isWithinLimit(tx, SYNC_LIMIT, id, this.clock.now()))) {
        throw new HttpException(
          'Too many syncs in the last minute. Ask for the state instead.',
          429,
        );
      }
      const entry = { action: 'sync_checkout', subject: id, customer } as const;
      await audit(tx, operator, entry, this.clock.now());
    });
  }
}
