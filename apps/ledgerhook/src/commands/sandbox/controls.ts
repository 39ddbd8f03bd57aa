import { applyDecorators, Body, Controller, Get, HttpCode, Post, Query } from '@nestjs/common';
import { ApiExcludeController } from '@nestjs/swagger';
import { isoFromSeconds, secondsFromIso, validInput } from '@ledgerhook/platform';
import { momentAfter } from '@ledgerhook/sandbox';
import type {
  Changed,
  Purchase,
  SandboxOverview,
  SandboxState,
  StripeActions,
  Subscribed,
} from '@ledgerhook/testing';
import {
  AdvanceRequest,
  BuyRequest,
  CancelRequest,
  ChangeRequest,
  CustomerRequest,
  PaymentRequest,
  RefundRequest,
  RenewRequest,
  StateQuery,
  StripeRequest,
  SubscribeRequest,
  VerdictRequest,
  WebhookRequest,
} from './requests.js';
import { Sandbox } from './sandbox.js';
import { checkedArguments } from './stripe-arguments.js';

const MESSAGES_SHOWN = 50;

interface Now {
  now: string;
}

const Control = (path: string): MethodDecorator => applyDecorators(Post(path), HttpCode(200));

/** Only `ledgerhook sandbox` has these routes. */
@ApiExcludeController()
@Controller('v1/sandbox')
export class SandboxControls {
  constructor(private readonly sandbox: Sandbox) {}

  @Get()
  state(@Query(validInput) { after }: StateQuery): Promise<SandboxState> {
    return this.sandbox.state(after);
  }

  @Get('overview')
  async overview(): Promise<SandboxOverview> {
    const { now, messages } = await this.sandbox.state();
    const { policy, shop, mailbox } = this.sandbox;
    return {
      now,
      plans: Object.keys(policy.plans).filter((name) => policy.plans[name]!.stripe.length > 0),
      customers: shop.overview(),
      messages: messages.slice(-MESSAGES_SHOWN).reverse(),
      webhookError: mailbox.failure,
    };
  }

  @Control('subscribe')
  subscribe(@Body(validInput) body: SubscribeRequest): Promise<Subscribed> {
    return this.sandbox.act((shop) => shop.subscribe(body.customer, body.plan, body));
  }

  @Control('buy')
  buy(@Body(validInput) body: BuyRequest): Promise<Purchase> {
    return this.sandbox.act((shop) => shop.buy(body.customer, body.plan, body));
  }

  @Control('change')
  change(@Body(validInput) body: ChangeRequest): Promise<Changed> {
    return this.sandbox.act((shop) => shop.change(body.customer, body.plan, body));
  }

  @Control('cancel')
  cancel(@Body(validInput) body: CancelRequest): Promise<{ subscription: string }> {
    return this.sandbox.act((shop) => shop.cancel(body.customer, body));
  }

  @Control('refund')
  refund(@Body(validInput) body: RefundRequest): Promise<{ refund: string }> {
    return this.sandbox.act((shop) => shop.refund(body.customer, body));
  }

  @Control('dispute')
  dispute(@Body(validInput) body: PaymentRequest): Promise<{ dispute: string }> {
    return this.sandbox.act((shop) => shop.dispute(body.customer, body));
  }

  @Control('close-dispute')
  closeDispute(@Body(validInput) body: VerdictRequest): Promise<{ dispute: string }> {
    return this.sandbox.act((shop) => shop.closeDispute(body.customer, body.outcome));
  }

  @Control('fail-payments')
  failPayments(@Body(validInput) { customer }: CustomerRequest): Promise<Now> {
    return this.timeAfter(this.sandbox.act((shop) => shop.failPayments(customer)));
  }

  @Control('recover-payments')
  recoverPayments(@Body(validInput) body: CustomerRequest): Promise<{ invoices: string[] }> {
    return this.sandbox.act((shop) => shop.recoverPayments(body.customer));
  }

  @Control('advance')
  advance(@Body(validInput) { by, to }: AdvanceRequest): Promise<Now> {
    return this.timeAfter(
      this.sandbox.advance((_, now) => {
        if ((by === undefined) === (to === undefined)) throw new Error('Give either `by` or `to`.');
        return by === undefined ? secondsFromIso(to!) : momentAfter(now, by);
      }),
    );
  }

  @Control('renew')
  renew(@Body(validInput) { customer, subscription }: RenewRequest): Promise<Now> {
    return this.timeAfter(
      this.sandbox.advance((shop) => shop.nextChargeAt(customer, subscription)),
    );
  }

  @Control('send-messages-to')
  sendMessagesTo(@Body(validInput) { url, types }: WebhookRequest): Promise<Now> {
    return this.timeAfter(this.sandbox.act(() => this.sandbox.mailbox.sendTo(url, types)));
  }

  @Control('stripe')
  async stripe(@Body(validInput) { action, args }: StripeRequest): Promise<{ result: unknown }> {
    const checked = await checkedArguments(action, args);
    const account: StripeActions = this.sandbox.account;
    return this.sandbox.act((shop) => {
      if (action !== 'retrieve' && action !== 'createPrice') shop.waitForOwnSecond();
      return { result: (account[action] as (...args: unknown[]) => unknown)(...checked) };
    });
  }

  @Control('settle')
  settle(): Promise<Now> {
    return this.timeAfter(this.sandbox.act(() => {}));
  }

  @Control('reset')
  reset(): Promise<Now> {
    return this.timeAfter(this.sandbox.reset());
  }

  private async timeAfter(work: Promise<void>): Promise<Now> {
    await work;
    return { now: isoFromSeconds(this.sandbox.clock.seconds) };
  }
}
