import { Injectable } from '@nestjs/common';
import { Clock } from '@ledgerhook/platform';
import { Settings } from '@ledgerhook/settings';
import { StripeApi, StripeOutage, writeRefusal, type WriteKind } from '@ledgerhook/stripe';

const CACHED_MS = 600_000;
const CACHED_IN_OUTAGE_MS = 5000;

export interface Availability {
  available: boolean;
  /** Null where it is available. */
  reason: string | null;
}

export interface StripeActionsView {
  cancel: Availability;
  refund: Availability;
}

interface Permission {
  refusal: string | null;
  /** Stripe was out of reach, and there is no earlier answer. */
  unknown: boolean;
}

/** What the Stripe key may write. A key's permissions can be edited while we run. */
@Injectable()
export class KeyPermissions {
  private readonly cache = new Map<string, { answer: Promise<Permission>; untilMs: number }>();

  constructor(
    private readonly api: StripeApi,
    private readonly settings: Settings,
    private readonly clock: Clock,
  ) {}

  async view(): Promise<StripeActionsView> {
    const [cancel, refund] = await Promise.all([this.anywhere('cancel'), this.anywhere('refund')]);
    return { cancel, refund };
  }

  async of(kind: WriteKind, account: string): Promise<Permission> {
    if (!this.api.hasKey)
      return { refusal: 'Actions at Stripe need STRIPE_SECRET_KEY.', unknown: false };
    const name = `${kind} ${account}`;
    const last = this.cache.get(name);
    // If more than CACHED_MS is left, the clock has gone back, and the entry counts as expired.
    const leftMs = (last?.untilMs ?? 0) - this.clock.nowMs();
    if (last && leftMs > 0 && leftMs <= CACHED_MS) return last.answer;
    const entry = {
      untilMs: this.clock.nowMs() + CACHED_MS,
      answer: writeRefusal((call) => this.api.call(call), kind, account).then(
        (refusal): Permission => ({ refusal, unknown: false }),
        async (error: unknown): Promise<Permission> => {
          if (!(error instanceof StripeOutage)) {
            this.cache.delete(name);
            throw error;
          }
          entry.untilMs = this.clock.nowMs() + CACHED_IN_OUTAGE_MS;
          const refusal = `What the key may do is not known yet. ${error.message}`;
          return last?.answer ?? { refusal, unknown: true };
        },
      ),
    };
    this.cache.set(name, entry);
    return entry.answer;
  }

  forget(): void {
    this.cache.clear();
  }

  /** A key has one set of permissions for its own account, and one for all connected accounts. */
  private async anywhere(kind: WriteKind): Promise<Availability> {
    const accounts = this.settings.stripeAccounts.reachable.slice(0, 2);
    const answers = await Promise.all(accounts.map((account) => this.of(kind, account)));
    const available = answers.some(({ refusal }) => refusal === null);
    return { available, reason: available ? null : answers[0]!.refusal };
  }
}
