import type Stripe from 'stripe';

/** The SDK's parameters for each list that we fetch. The compiler checks our calls against them. */
interface SdkParams {
  balance_transactions: Stripe.BalanceTransactionListParams;
  charges: Stripe.ChargeListParams;
  'checkout/sessions': Stripe.Checkout.SessionListParams;
  credit_notes: Stripe.CreditNoteListParams;
  customers: Stripe.CustomerListParams;
  disputes: Stripe.DisputeListParams;
  'entitlements/features': Stripe.Entitlements.FeatureListParams;
  events: Stripe.EventListParams;
  invoice_payments: Stripe.InvoicePaymentListParams;
  invoices: Stripe.InvoiceListParams;
  payment_intents: Stripe.PaymentIntentListParams;
  payouts: Stripe.PayoutListParams;
  prices: Stripe.PriceListParams;
  products: Stripe.ProductListParams;
  refunds: Stripe.RefundListParams;
  subscription_items: Stripe.SubscriptionItemListParams;
  subscription_schedules: Stripe.SubscriptionScheduleListParams;
  subscriptions: Stripe.SubscriptionListParams;
  webhook_endpoints: Stripe.WebhookEndpointListParams;
}

export type Collection = keyof SdkParams;

/** For several collections at once, only the parameters that all of them take. */
export type ListParams<Name extends Collection> = Pick<SdkParams[Name], keyof SdkParams[Name]>;

/** Writes nested parameters as Stripe expects them, such as `created[gte]=1`. */
function queryOf(params: object, parent?: string): string {
  return Object.entries(params)
    .map(([key, value]: [string, object | string | number | boolean | undefined]) => {
      const name = parent ? `${parent}[${key}]` : key;
      if (value === undefined) return '';
      return typeof value === 'object'
        ? queryOf(value, name)
        : `${name}=${encodeURIComponent(value)}&`;
    })
    .join('');
}

/** A list's path with its filters. It ends in `?` or `&`, so that `pagePath` can add to it. */
export function listPath<Name extends Collection>(
  collection: Name,
  params: NoInfer<ListParams<Name>>,
): string {
  return `${collection}?${queryOf(params)}`;
}

export function pagePath(list: string, after?: string | null, limit = 100): string {
  const paging: Stripe.PaginationParams = { limit, starting_after: after ?? undefined };
  return list + queryOf(paging).slice(0, -1);
}
