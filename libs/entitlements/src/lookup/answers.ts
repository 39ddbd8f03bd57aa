import type { SourceType } from '../access/source.js';
import type { Reason } from '../access/spans.js';

export interface SourceRef {
  type: SourceType | 'suspension';
  id: string;
}

export interface Answer {
  customer: string;
  feature: string;
  allowed: boolean;
  reason: Reason;
  limit: number | null;
  endsAt: string | null;
  source: SourceRef | null;
  underReview: boolean;
  processing: boolean;
  validUntil: string | null;
}

export interface AccessWindow {
  plan: string;
  quantity: number;
  startsAt: string;
  endsAt: string | null;
  reason: Reason;
  source: SourceRef;
  estimated: boolean;
}

export interface OverdueBill {
  amount: number | null;
  currency: string | null;
  nextAttemptAt: string | null;
  payUrl: string | null;
  source: SourceRef;
}

export interface Entitlements {
  customer: string;
  at: string;
  version: number;
  processing: boolean;
  validUntil: string | null;
  features: Record<string, Answer>;
  windows: AccessWindow[];
  overdue: OverdueBill | null;
}
