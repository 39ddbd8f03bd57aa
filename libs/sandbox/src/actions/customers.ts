import { hasEnded } from '../derived.js';
import type { Customer, Metadata } from '../model.js';
import type { AccountState } from '../state.js';
import { cancelSubscription, closeSchedule } from './cancellations.js';

/** As in Stripe's API, these keys are merged into the metadata. '' or null removes a key. */
export type MetadataChanges = Readonly<Record<string, string | null>>;

export function mergeMetadata(metadata: Metadata, changes: MetadataChanges = {}): Metadata {
  const entries = Object.entries({ ...metadata, ...changes });
  return Object.fromEntries(entries.filter((entry): entry is [string, string] => !!entry[1]));
}

export function createCustomer(
  state: AccountState,
  metadata?: Metadata,
  id = state.ids.next('cus'),
): Customer {
  const invoicePrefix = id.slice(-8).toUpperCase();
  const customer = state.add<Customer>({
    kind: 'customer',
    id,
    created: state.now,
    account: state.options.customerAccounts ? state.ids.next('acct') : null,
    name: `Company ${invoicePrefix}`,
    email: `billing-${invoicePrefix.toLowerCase()}@example.com`,
    metadata: { ...metadata },
    invoicePrefix,
    invoiceCount: 0,
    balance: 0,
    delinquent: false,
    deleted: false,
    paymentMethod: state.ids.next('pm'),
    paymentOutcome: 'succeeds',
    subscriptions: [],
    pendingLines: [],
  });
  state.emit('customer.created', customer);
  return customer;
}

export function existingCustomer(state: AccountState, id: string): Customer {
  const customer = state.get('customer', id);
  if (customer.deleted) throw new Error(`${id} has been deleted`);
  return customer;
}

export function updateCustomer(
  state: AccountState,
  customer: Customer,
  changes: MetadataChanges,
): void {
  state.change('customer.updated', customer, () => {
    customer.metadata = mergeMetadata(customer.metadata, changes);
  });
}

export function deleteCustomer(state: AccountState, customer: Customer): void {
  for (const subscription of customer.subscriptions) {
    if (!hasEnded(subscription)) cancelSubscription(state, subscription, 'cancellation_requested');
  }
  for (const schedule of state.newestFirst('subscription_schedule')) {
    if (schedule.customer === customer && schedule.status === 'not_started') {
      closeSchedule(state, schedule, 'canceled');
    }
  }
  // The event holds the whole customer with no `deleted` flag. Only a later fetch shows the flag.
  state.emit('customer.deleted', customer);
  customer.deleted = true;
}
