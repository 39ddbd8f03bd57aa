export type Reason =
  | 'default'
  | 'trial'
  | 'subscribed'
  | 'renewing'
  | 'grace'
  | 'purchase'
  | 'grant'
  | 'not_entitled'
  | 'processing'
  | 'expired'
  | 'canceled'
  | 'payment_failed'
  | 'paused'
  | 'refunded'
  | 'disputed'
  | 'suspended'
  | 'over_limit';

export interface Source {
  type: 'subscription' | 'purchase' | 'grant' | 'suspension';
  id: string;
}

export interface Check {
  customer: string;
  feature: string;
  /** The total wanted; 1 if left out. */
  quantity?: number;
}

export interface ServiceAnswer {
  customer: string;
  feature: string;
  allowed: boolean;
  reason: Reason;
  /** Null for an on/off or unlimited feature, or one not held. */
  limit: number | null;
  /** The end of unbroken access, leeway included; null for none. */
  endsAt: string | null;
  /** What gives the reason. Of several, the one that lasts longest. */
  source: Source | null;
  /** A payment behind this access is disputed. */
  underReview: boolean;
  /** A payment is under way. */
  processing: boolean;
  /** When the answer next changes, unless an event changes it sooner. */
  validUntil: string | null;
}

export interface ServiceAnswers {
  /** In the order of the checks. */
  data: ServiceAnswer[];
}

/** What stood in for the service, or false where the service itself answered. */
export type Fallback = false | 'deny' | 'allow' | 'last_known';

export interface Answer extends Omit<ServiceAnswer, 'reason'> {
  reason: Reason | 'unreachable';
  fallback: Fallback;
}

export interface AccessWindow {
  plan: string;
  quantity: number;
  startsAt: string;
  endsAt: string | null;
  reason: Reason;
  source: Source;
  estimated: boolean;
}

export interface OverdueBill {
  /** In minor units. */
  amount: number | null;
  currency: string | null;
  nextAttemptAt: string | null;
  payUrl: string | null;
  source: Source;
}

export interface ServiceEntitlements {
  customer: string;
  at: string;
  /** Rises with every change of this customer’s windows. */
  version: number;
  processing: boolean;
  validUntil: string | null;
  features: Record<string, ServiceAnswer>;
  /** Those that have not ended by `at`. */
  windows: AccessWindow[];
  overdue: OverdueBill | null;
}

export interface Entitlements extends Omit<ServiceEntitlements, 'features'> {
  /** Empty where `fallback` is `deny` or `allow`: only the service knows the features' names. */
  features: Record<string, Answer>;
  fallback: Fallback;
}

export type CheckoutState = 'unknown' | 'processing' | 'ready' | 'failed';

export interface CheckoutReply {
  state: CheckoutState;
}

/** One reply of the feed of changes. */
export interface Changes {
  /** To send with the next request. */
  cursor: string;
  /** Any answer may have changed: drop them all. */
  reset: boolean;
  /** The ids whose answers may have changed since the cursor that was sent. */
  customers: string[];
  /** The service's clock, by which to judge `validUntil`. */
  now: string;
  /** How long the service held the request. */
  heldMs: number;
  /** How long before the reply the service last read the database. */
  ageMs: number;
}
