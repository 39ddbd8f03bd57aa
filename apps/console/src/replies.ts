import type * as bank from '@ledgerhook/bank';
import type * as billing from '@ledgerhook/billing';
import type * as client from '@ledgerhook/client';
import type * as credits from '@ledgerhook/credits';
import type * as entitlements from '@ledgerhook/entitlements';
import type * as auth from '@ledgerhook/auth';
import type * as monitoring from '@ledgerhook/monitoring';
import type * as privacy from '@ledgerhook/privacy';
import type * as reporting from '@ledgerhook/reporting';
import type * as stripeActions from '@ledgerhook/stripe-actions';
import type * as outbox from '@ledgerhook/outbox';
import type * as reconciliation from '@ledgerhook/reconciliation';
import type * as webhook from '@ledgerhook/webhook';

/** One of the service's own types, as JSON brings it. */
type Sent<T> = T extends Date ? string : T extends object ? { [K in keyof T]: Sent<T[K]> } : T;

export type { Page, Problem } from '@ledgerhook/platform';
export type Activity = Sent<webhook.ActivityView>;
export type Alert = Sent<monitoring.AlertView>;
export type AuditEntry = Sent<auth.AuditEntry>;
export type BankLine = Sent<bank.LineView>;
export type CreditEntry = Sent<credits.CreditEntry>;
export type CreditLots = credits.LotList;
export type CreditReservations = credits.ReservationList;
export type CreditUsage = client.Usage;
export type CurrentOperator = auth.CurrentOperator;
export type DeadLetters = Sent<reporting.DeadLetters>;
export type Delivery = Sent<outbox.DeliveryView>;
export type Difference = Sent<billing.DifferenceView>;
export type CustomerDetail = Sent<reporting.CustomerDetail>;
export type Effect = Sent<entitlements.Effect>;
export type Linked = Sent<entitlements.Linked>;
export type Erasure = Sent<privacy.ErasureView>;
export type SearchResult = Sent<reporting.SearchResult>;
export type SearchHit = Sent<reporting.SearchHit>;
export type Imported = Sent<bank.Imported>;
export type ImportStatus = Sent<reconciliation.ImportStatus>;
export type InboxEvent = Sent<webhook.EventView>;
export type Installation = Sent<reporting.Installation>;
export type EventTypes = webhook.EventTypes;
export type ExpiringAccess = Sent<entitlements.ExpiringAccess>;
export type MirroredObject = Sent<billing.ObjectView>;
export type Payload = Sent<webhook.PayloadView>;
export type Payout = Sent<bank.PayoutView>;
export type PolicyStatus = Sent<entitlements.PolicyStatus>;
export type Refusal = Sent<webhook.RefusalView>;
export type ReplayResults = Sent<reporting.ReplayResults>;
export type Run = Sent<reconciliation.RunView>;
export type Setup = reporting.Setup;
export type SignedIn = Sent<auth.SignedIn>;
export type Status = Sent<reporting.Status>;
export type StripeActions = Sent<stripeActions.StripeActionsView>;
export type StripeOperation = Sent<stripeActions.StripeOperationView>;
export type TimelineEntry = Sent<reporting.TimelineEntry>;
export type ListedCustomer = Sent<reporting.ListedCustomer>;
export type Statement = Sent<bank.ImportedStatement>;
export type {
  Candidates,
  Month,
  MonthFigure,
  MonthRows,
  TableView,
  TakenBack,
} from '@ledgerhook/bank';
