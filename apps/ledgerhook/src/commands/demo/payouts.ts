import type { SandboxAccount } from '@ledgerhook/sandbox';

const EVERY_DAYS = 4;
const DAYS_TO_ARRIVE = 2;

/** The account's payouts, and a bank that lacks one of them and shows another twice. */
export class DemoPayouts {
  private readonly ids: string[] = [];

  constructor(private readonly account: SandboxAccount) {}

  onDay(day: number): void {
    const last = this.ids.at(-1);
    if (day % EVERY_DAYS === 0) this.ids.push(this.account.payout());
    else if (last && day % EVERY_DAYS === DAYS_TO_ARRIVE)
      this.account.setPayoutStatus(last, 'paid');
  }

  /** It stops short of the last two, which are left for an upload. */
  statement(): string {
    const lines = this.ids.slice(0, -2).flatMap((id, index) => {
      const { amount, arrival_date: arrives } = this.account.retrieve(id) as {
        [field: string]: unknown;
      };
      const day = new Date(Number(arrives) * 1000).toISOString().slice(0, 10);
      const line = (text: string): string => `${day},${(Number(amount) / 100).toFixed(2)},${text}`;
      if (index === 3) return [];
      return index === 5
        ? [line('STRIPE TRANSFER ST-K4Q7M1X9B2C5'), line('STRIPE TRANSFER ST-P9D0T2W6H3R8')]
        : [line('STRIPE TRANSFER')];
    });
    return ['Date,Amount,Description', ...lines].join('\n');
  }
}
