import type * as bank from '@ledgerhook/bank';
import type * as billing from '@ledgerhook/billing';
import type * as entitlements from '@ledgerhook/entitlements';
import type * as operations from '@ledgerhook/operations';
import type * as outbox from '@ledgerhook/outbox';
import type * as reconciliation from '@ledgerhook/reconciliation';
import type * as webhook from '@ledgerhook/webhook';

/** One of the service's own types, as JSON brings it. */
type Sent<T> = T extends Date ? string : T extends object ? { [K in keyof T]: Sent<T[K]> } : T;

export type { Page } from '@ledgerhook/platform';
export type Activity = Sent<operations.ActivityView>;
export type Alert = Sent<operations.AlertView>;
export type AuditEntry = Sent<operations.AuditEntry>;
export type BankLine = Sent<bank.LineView>;
export type DeadLetters = Sent<operations.DeadLetters>;
export type Delivery = Sent<outbox.DeliveryView>;
export type Difference = Sent<billing.Difference>;
export type Dossier = Sent<operations.Dossier>;
export type Erasure = Sent<operations.ErasureView>;
export type Found = Sent<operations.Found>;
export type Hit = Sent<operations.Hit>;
export type Imported = Sent<bank.Imported>;
export type InboxEvent = Sent<webhook.EventView>;
export type Installation = Sent<operations.Installation>;
export type Lapse = Sent<entitlements.Lapse>;
export type MirroredObject = Sent<billing.ObjectView>;
export type Payload = Sent<operations.PayloadView>;
export type Payout = Sent<bank.PayoutView>;
export type Refusal = Sent<operations.RefusalView>;
export type Run = Sent<reconciliation.RunView>;
export type SignedIn = Sent<operations.SignedIn>;
export type Status = Sent<operations.Status>;
export type StripeActions = Sent<operations.StripeActionsView>;
export type StripeOperation = Sent<operations.StripeOperationView>;
export type TimelineEntry = Sent<operations.TimelineEntry>;
