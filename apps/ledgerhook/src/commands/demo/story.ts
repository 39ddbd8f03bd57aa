import { DAY_SECONDS, HOUR_SECONDS } from '@ledgerhook/platform';
import type { SandboxAccount, SandboxEvent } from '@ledgerhook/sandbox';

export const CUSTOMER = 'acme';
export const STARTS_AT = Date.UTC(2027, 0, 4, 10) / 1000;
const RENEWS_AT = Date.UTC(2027, 1, 4, 10) / 1000;
const GRACE_DAYS = 7;

export const POLICY = `
customerKey: tenant_id
defaultPlan: free
plans:
  free:
    features: { projects: 3 }
  basic:
    stripe: [price_basic]
    features: { projects: 10 }
  pro:
    stripe: [price_pro]
    features: { projects: 50, sso: true }
access:
  grace: ${GRACE_DAYS}d
`;

export interface Scene {
  title: string;
  events: SandboxEvent[];
}

function firstOfType(events: SandboxEvent[], type: string): SandboxEvent {
  return events.find((event) => event.type === type)!;
}

/** The account's time stands still at each scene until the next one is asked for. */
export function* story(account: SandboxAccount): Generator<Scene> {
  const basic = account.createPrice({ id: 'price_basic', amount: 2000 });
  const pro = account.createPrice({ id: 'price_pro', amount: 5000 });

  const { customer, subscription } = account.checkout({
    items: [{ price: basic }],
    subscriptionMetadata: { tenant_id: CUSTOMER },
  });
  const signUp = account.takeEvents();
  const late = firstOfType(signUp, 'customer.subscription.created');
  yield {
    title: 'Acme signs up for Basic. One event is held up on the way.',
    events: signUp.filter((event) => event !== late),
  };

  account.advance(DAY_SECONDS);
  account.changeItems(subscription!, [{ price: pro }]);
  const upgrade = account.takeEvents();
  yield { title: 'Acme upgrades to Pro.', events: upgrade };

  account.advance(DAY_SECONDS);
  yield {
    title: 'The late event arrives, showing Basic and unpaid. The upgrade comes twice.',
    events: [late, firstOfType(upgrade, 'customer.subscription.updated')],
  };

  account.setPaymentOutcome(customer, 'declines');
  // Stripe charges a renewal an hour after it drafts the invoice.
  account.advance(RENEWS_AT + HOUR_SECONDS - account.now);
  const renewal = account.takeEvents();
  yield { title: 'The card is declined at renewal.', events: renewal };

  account.advance(GRACE_DAYS * DAY_SECONDS);
  yield {
    title: `A retry has failed too, and the ${GRACE_DAYS} days of grace run out.`,
    events: account.takeEvents(),
  };

  account.advance(HOUR_SECONDS);
  account.payInvoice(firstOfType(renewal, 'invoice.payment_failed').data.object.id);
  yield { title: 'Acme pays the invoice with another card.', events: account.takeEvents() };
}
