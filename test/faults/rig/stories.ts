import { toThinEvent, type SandboxAccount } from '@ledgerhook/sandbox';
import { items, shuffled } from '../../support/stripe.js';

export const SPENT = 7;

/** What one customer did, and what must come of it. Nothing here is worked out by the product. */
export interface Story {
  customer: string;
  feature: string;
  allowed: boolean;
  credits: number;
  paidInvoice: string | null;
  events: { id: string }[];
}

const PLOTS: ((account: SandboxAccount) => Omit<Story, 'events'> & { thin?: boolean })[] = [
  (account) => {
    const { customer, invoice } = account.checkout({
      items: [...items('pro'), ...items('metered')],
    });
    return { customer, feature: 'sso', allowed: true, credits: 1000, paidInvoice: invoice };
  },
  (account) => {
    const { customer, invoice, subscription } = account.checkout({ items: items('pro') });
    account.cancel(subscription!);
    return { customer, feature: 'sso', allowed: false, credits: 0, paidInvoice: invoice };
  },
  // Its line items have to be read from Stripe.
  (account) => {
    const { customer } = account.checkout({ items: [...items('export'), ...items('top_up')] });
    return { customer, feature: 'export', allowed: true, credits: 100, paidInvoice: null };
  },
  (account) => {
    const { customer, charge } = account.checkout({ items: items('export') });
    account.refund(charge!);
    return { customer, feature: 'export', allowed: false, credits: 0, paidInvoice: null };
  },
  (account) => {
    const { customer, invoice } = account.checkout({ items: items('basic') });
    return {
      customer,
      feature: 'reports',
      allowed: true,
      credits: 0,
      paidInvoice: invoice,
      thin: true,
    };
  },
];

export function nextStory(account: SandboxAccount, serial: number): Story {
  account.advance(Math.max(0, Math.floor(Date.now() / 1000) - account.now));
  const { thin, ...story } = PLOTS[serial % PLOTS.length]!(account);
  const events = account
    .takeEvents()
    .map((event) =>
      thin && event.type.startsWith('customer.subscription.') ? toThinEvent(event) : event,
    );
  return { ...story, events: shuffled(events, serial) };
}
