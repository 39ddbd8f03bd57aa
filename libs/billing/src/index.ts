export { Billing, type Verdict } from './billing.js';
export { BillingModule } from './billing.module.js';
export { viewObject, type ObjectView } from './mirror/object-view.js';
export { observedByEvent, observedByRead, type Observation } from './order/evidence.js';
export { Difference, DIFFERENCE_STATES } from './reads/differences.js';
export type { Doubt } from './reads/doubts.js';
export type { DueRead } from './reads/reads.store.js';
export { READS_TASK, StripeReads } from './reads/stripe-reads.js';
