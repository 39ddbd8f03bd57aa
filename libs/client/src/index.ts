export type { CacheOptions, CacheStatus } from './cache.js';
export { LedgerhookClient, type ClientOptions } from './client.js';
export type * from './credit-replies.js';
export type { JobResult, ReserveOptions, Reserving, Spending, SpendOptions } from './credits.js';
export {
  InsufficientCredits,
  InvalidMessage,
  RequestRefused,
  ServiceUnreachable,
  SettlementFailed,
} from './errors.js';
export type { WhenUnreachable } from './fallbacks.js';
export { requireEntitlement, withEntitlement, type GuardOptions } from './guards.js';
export type * from './messages.js';
export type * from './plan-replies.js';
export type { Refusal } from './refusal.js';
export type * from './replies.js';
export { verifyMessage, type MessageHeaders } from './verify-message.js';
