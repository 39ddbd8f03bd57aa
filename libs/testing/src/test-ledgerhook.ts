import { fileURLToPath } from 'node:url';
import { types } from 'node:util';
import { LedgerhookClient, type Message } from '@ledgerhook/client';
import {
  STRIPE_ACTIONS,
  type BuyOptions,
  type CancelOptions,
  type Changed,
  type ChangeOptions,
  type Duration,
  type PaymentOptions,
  type Purchase,
  type RefundOptions,
  type SandboxState,
  type StripeActions,
  type Subscribed,
  type SubscribeOptions,
} from './controls.js';
import { startSandboxProcess, type SandboxProcess } from './sandbox-process.js';

// A busy CI machine must not turn an answer into an outage.
const CLIENT_TIMEOUT_MS = 30_000;
// Linux allows 128 KiB for one argument of a command.
const POLICY_TEXT_BYTES_MAX = 100_000;
/** The client's calls that can cause a message. */
const CLIENT_WRITES = ['startTrial', 'spend', 'reserve', 'settle', 'withCredits'] as const;

export interface StartOptions {
  /** The policy file, `ledgerhook.yaml` by default, or the policy itself, as an object or as lines of YAML. */
  policy?: string | URL | object;
  /** Where the clock starts, and where `reset` puts it back. By default, the real time. */
  now?: Date | string;
  /** Your application's route for messages. The policy's own destinations are never called. */
  webhookUrl?: string;
  /** Signs the messages. By default one is made up. */
  webhookSecret?: string;
  /** What Stripe does with a subscription whose last retry has failed; `cancel` by default. */
  afterRetries?: 'cancel' | 'unpaid' | 'past_due';
}

/** `url` and `key` let a Stripe SDK read from it. */
export type StripeStandIn = { url: string; key: string } & {
  [Name in keyof StripeActions]: (
    ...args: Parameters<StripeActions[Name]>
  ) => Promise<ReturnType<StripeActions[Name]>>;
};

// A test runner's `Date` and `URL` may be other classes than the caller's, so `instanceof` is no use.
function isoOf(moment: Date | string): string {
  return types.isDate(moment) ? (moment.toJSON() ?? String(moment)) : moment;
}

function policyFlag(policy: NonNullable<StartOptions['policy']>): string {
  if (!policy || !['string', 'object'].includes(typeof policy) || types.isUint8Array(policy))
    throw new TypeError("policy must be a file's path or URL, an object, or lines of YAML.");
  if (typeof policy === 'string' && !policy.includes('\n')) return `--policy=${policy}`;
  if (typeof policy === 'object' && 'href' in policy)
    return `--policy=${fileURLToPath(policy.href)}`;
  const text = typeof policy === 'string' ? policy : JSON.stringify(policy);
  if (Buffer.byteLength(text) > POLICY_TEXT_BYTES_MAX)
    throw new TypeError('A policy of over 100 kB must be in a file. Give its path as `policy`.');
  return `--policy-text=${text}`;
}

/** Starts a Ledgerhook of its own, with a temporary database and a stand-in for Stripe. */
export async function startLedgerhook(options: StartOptions = {}): Promise<TestLedgerhook> {
  if (typeof options !== 'object') {
    throw new TypeError("startLedgerhook takes options, such as { policy: 'ledgerhook.yaml' }.");
  }
  const { policy, now, webhookUrl, webhookSecret, afterRetries, ...others } = options;
  const [unknown] = Object.keys(others);
  if (unknown) throw new TypeError(`${unknown} is not an option of startLedgerhook.`);
  const flags = Object.entries({
    now: now && isoOf(now),
    'webhook-url': webhookUrl,
    'webhook-secret': webhookSecret,
    'after-retries': afterRetries,
  }).flatMap(([name, value]) => (value === undefined ? [] : `--${name}=${value}`));
  if (policy !== undefined) flags.push(policyFlag(policy));
  return new TestLedgerhook(await startSandboxProcess(flags));
}

/**
 * Time stands still between calls. Each call resolves when all its effects show in lookups and in
 * `messages`, and your webhook has answered. `customer` is your own id, or a `cus_...` of your choice.
 */
export class TestLedgerhook {
  /** Give these two to your application. */
  readonly url: string;
  readonly apiKey: string;
  /** For the routes under `/v1/admin`, and for the console. */
  readonly adminKey: string;
  /** Your application verifies messages with this. */
  readonly webhookSecret: string;
  readonly client: LedgerhookClient;
  /** For what the other calls do not cover. */
  readonly stripe: StripeStandIn;
  /** Every message since the start or the last `reset`, oldest first. */
  readonly messages: Message[] = [];
  /** The time in Ledgerhook and at the stand-in. */
  now: Date;
  readonly #sandbox: SandboxProcess;
  #reading: Promise<void> = Promise.resolve();
  /** Not taken from `messages`, which a test may have emptied or sorted. */
  #lastMessageId: string | undefined;

  constructor(sandbox: SandboxProcess) {
    const { url, apiKey, adminKey, webhookSecret, stripe, now } = sandbox.address;
    this.#sandbox = sandbox;
    this.url = url;
    this.apiKey = apiKey;
    this.adminKey = adminKey;
    this.webhookSecret = webhookSecret;
    this.now = new Date(now);
    this.client = this.#newClient();
    const actions = STRIPE_ACTIONS.map((action) => [
      action,
      async (...args: unknown[]): Promise<unknown> =>
        (await this.#control<{ result: unknown }>('stripe', { action, args })).result,
    ]);
    this.stripe = { ...stripe, ...Object.fromEntries(actions) } as StripeStandIn;
  }

  /** The customer goes through Checkout for a plan, and pays. */
  subscribe(customer: string, plan: string, options?: SubscribeOptions): Promise<Subscribed> {
    return this.#control('subscribe', { customer, plan }, options);
  }

  /** A one-time purchase, such as a pack of credits. */
  buy(customer: string, plan: string, options?: BuyOptions): Promise<Purchase> {
    return this.#control('buy', { customer, plan }, options);
  }

  /** Changes the plan, its quantity or its interval. An add-on is added, or removed by `quantity: 0`. */
  change(customer: string, plan: string, options?: ChangeOptions): Promise<Changed> {
    return this.#control('change', { customer, plan }, options);
  }

  /** At once, unless `atPeriodEnd` is set. */
  cancel(customer: string, options?: CancelOptions): Promise<{ subscription: string }> {
    return this.#control('cancel', { customer }, options);
  }

  /** Refunds the customer's latest payment. */
  refund(customer: string, options?: RefundOptions): Promise<{ refund: string }> {
    return this.#control('refund', { customer }, options);
  }

  /** The customer disputes their latest payment. */
  dispute(customer: string, options?: PaymentOptions): Promise<{ dispute: string }> {
    return this.#control('dispute', { customer }, options);
  }

  /** `won` means that you keep the money. */
  closeDispute(customer: string, outcome: 'won' | 'lost'): Promise<{ dispute: string }> {
    return this.#control('close-dispute', { customer, outcome });
  }

  /** The customer's card is declined from now on. Nothing fails until something is charged. */
  async failPayments(customer: string): Promise<void> {
    await this.#control('fail-payments', { customer });
  }

  /** The customer enters a card that works, and pays the invoices that are open. */
  recoverPayments(customer: string): Promise<{ invoices: string[] }> {
    return this.#control('recover-payments', { customer });
  }

  /** Moves time forward, by a duration or to a date. All that falls due on the way happens in order. */
  async advance(time: Duration | Date): Promise<void> {
    await this.#control('advance', types.isDate(time) ? { to: isoOf(time) } : { by: time ?? '' });
  }

  /** Moves time to when the customer's next renewal is charged: an hour after the period's end. */
  async renew(customer: string, options?: Pick<CancelOptions, 'subscription'>): Promise<void> {
    await this.#control('renew', { customer }, options);
  }

  /** Sends later messages to your application, or with null to nobody. `reset` keeps this. */
  async sendMessagesTo(url: string | null, options?: { types?: Message['type'][] }): Promise<void> {
    await this.#control('send-messages-to', { url }, options);
  }

  /** Waits for what your application's own calls have caused, such as a `credits.low` message. */
  async settle(): Promise<void> {
    await this.#control('settle', {});
  }

  /** Forgets every customer and message, and puts the clock back. URLs and keys stay the same. */
  async reset(): Promise<void> {
    await this.#control('reset', {});
  }

  /** Ends the service, and deletes its database. */
  stop(): Promise<void> {
    return this.#sandbox.stop();
  }

  async #control<Reply>(name: string, fields: object, options: object = {}): Promise<Reply> {
    // Made before the first wait, so that its stack leads to the line of the test.
    const failure = new Error();
    try {
      if (typeof options !== 'object') throw new Error('The options must be an object.');
      return await this.#sandbox
        .call<Reply>(`/${name}`, { ...options, ...fields })
        .finally(() => this.#readState());
    } catch (error) {
      failure.message = (error as Error).message;
      failure.stack = failure.stack?.replace(/^.*/, () => `Error: ${failure.message}`);
      throw failure;
    }
  }

  /** One read at a time, or two calls that overlap would both add the same messages. */
  #readState(): Promise<void> {
    const read = async (): Promise<void> => {
      const after = this.#lastMessageId;
      const { now, messagesBefore, messages } = await this.#sandbox.call<SandboxState>(
        after ? `?after=${after}` : '',
      );
      this.now = new Date(now);
      if (messagesBefore === 0) this.messages.length = 0;
      if (messagesBefore === 0 || messages.length > 0) this.#lastMessageId = messages.at(-1)?.id;
      for (const message of messages) this.messages.push(message);
    };
    return (this.#reading = this.#reading.then(read, read));
  }

  #newClient(): LedgerhookClient {
    const client = new LedgerhookClient({
      url: this.url,
      apiKey: this.apiKey,
      timeoutMs: CLIENT_TIMEOUT_MS,
      slowTimeoutMs: CLIENT_TIMEOUT_MS,
      // A fallback would let a test that expects "no" pass for the wrong reason.
      whenUnreachable: 'throw',
    });
    for (const name of CLIENT_WRITES) {
      const write = client[name].bind(client) as (...args: unknown[]) => Promise<never>;
      // After `stop`, a test of an outage must get the client's own error.
      client[name] = (...args: unknown[]): Promise<never> =>
        write(...args).finally(() => this.#sandbox.isStopped || this.#readState());
    }
    return client;
  }
}
