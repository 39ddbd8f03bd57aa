import { randomUUID } from 'node:crypto';
import { BadGatewayException, BadRequestException } from '@nestjs/common';
import { DAY_SECONDS, errorText, isoFromSeconds } from '@ledgerhook/platform';
import { SandboxAccount, Shop, type AccountOptions, type ShopPolicy } from '@ledgerhook/sandbox';
import type { SandboxState } from '@ledgerhook/testing';
import { SandboxClock } from './clock.js';
import type { DrivenService } from './driven-service.js';
import type { Mailbox } from './mailbox.js';
import { Turns } from './turns.js';

const ADVANCE_YEARS_MAX = 10;
const ROUNDS_MAX = 100;

export interface SandboxOptions extends Pick<AccountOptions, 'afterRetries'> {
  /** By default, the real time of each start and reset. */
  startsAt?: number;
}

/** Keeps the stand-in, the service and the application in step. */
export class Sandbox {
  readonly account: SandboxAccount;
  readonly clock: SandboxClock;
  shop: Shop;
  service!: DrivenService;
  private readonly controls = new Turns();
  /** Not held while a message is sent: the application's handler may call a route that waits for a job. */
  private readonly work = new Turns();

  constructor(
    readonly policy: ShopPolicy,
    readonly mailbox: Mailbox,
    private readonly options: SandboxOptions,
  ) {
    this.account = new SandboxAccount(this.newAccount());
    this.clock = new SandboxClock(this.account.now);
    this.shop = new Shop(this.account, policy);
  }

  /** Does something at the stand-in, and waits for all that follows from it. */
  act<T>(action: (shop: Shop) => T): Promise<T> {
    return this.control(() => this.step(() => refusing(() => action(this.shop))));
  }

  /** Stops wherever Stripe or the service has something to do, so that all happens at its own time. */
  advance(target: (shop: Shop, now: number) => number): Promise<void> {
    return this.control(async () => {
      const { account, service } = this;
      const end = refusing(() => checkedEnd(account.now, target(this.shop, account.now)));
      await this.step(() => {});
      while (account.now < end) {
        await this.step(async () => {
          const next = await service.nextDueBy(Math.min(end, account.state.clock.nextDueAt));
          account.advance(next - account.now);
        });
      }
    });
  }

  reset(): Promise<void> {
    return this.controls.take(() =>
      this.work.take(async () => {
        this.account.reset(this.newAccount());
        this.shop = new Shop(this.account, this.policy);
        await this.mailbox.clear(() => this.service.reset(this.account.now));
      }),
    );
  }

  /** Called on a timer, for what the application and the operators' routes cause between controls. */
  async keepUp(): Promise<void> {
    if (this.controls.isIdle) await this.controls.take(() => this.step(() => {}));
    else if (this.work.isIdle) await this.work.take(() => this.applyEvents());
  }

  async state(afterMessage?: string): Promise<SandboxState> {
    await this.mailbox.read(this.service.database);
    const { messages } = this.mailbox;
    const messagesBefore = messages.findLastIndex(({ id }) => id === afterMessage) + 1;
    const now = isoFromSeconds(this.clock.seconds);
    return { now, messagesBefore, messages: messages.slice(messagesBefore) };
  }

  private newAccount(): AccountOptions {
    const { startsAt = Math.floor(Date.now() / 1000), afterRetries } = this.options;
    return {
      startsAt,
      afterRetries,
      // An application that remembers ids must not take a later test's for repeats.
      seed: randomUUID(),
      // With this version, a declined checkout leaves a subscription whose invoice can still be paid.
      checkoutApiVersion: '2025-02-24.acacia',
    };
  }

  private control<T>(work: () => Promise<T>): Promise<T> {
    return this.controls.take(async () => {
      this.mailbox.retryFailed();
      const result = await work().finally(() => this.service.flushCaches());
      if (this.mailbox.failure)
        throw new BadGatewayException(
          `${this.mailbox.failure} The call itself took effect, and the next one sends the message again.`,
        );
      return result;
    });
  }

  private async step<T>(change: () => T | Promise<T>): Promise<T> {
    const result = await this.work.take(async () => {
      try {
        return await change();
      } finally {
        await this.applyEvents();
      }
    });
    // The application's handler may spend credits or call Stripe, and so cause further messages.
    for (let round = 0; round < ROUNDS_MAX; round++) {
      await this.mailbox.read(this.service.database);
      if (!(await this.mailbox.send())) return result;
      await this.work.take(() => this.applyEvents());
    }
    throw new BadGatewayException('Your webhook causes a new message for each one that it gets.');
  }

  private async applyEvents(): Promise<void> {
    // A job may itself call the stand-in, as a cancellation does.
    let events = this.shop.takeEvents();
    do await this.service.apply(this.account.now, events);
    while ((events = this.shop.takeEvents()).length > 0);
  }
}

/** Whatever the stand-in throws is about the request. */
function refusing<T>(action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw new BadRequestException(errorText(error));
  }
}

function checkedEnd(now: number, end: number): number {
  if (end < now) throw new Error(`Time only moves forward, and it is ${isoFromSeconds(now)}.`);
  if (end <= now + ADVANCE_YEARS_MAX * 366 * DAY_SECONDS) return end;
  throw new Error(`Time moves by ${ADVANCE_YEARS_MAX} years at most in one call.`);
}
