export { AccessSweeps } from './access/access-sweeps.js';
export { AccessWriter, type PayerNews, type Recorded } from './access/access-writer.js';
export { pricesPaidFor } from './access/derive.js';
export { ownerOf, type OwnerHints } from './access/owner.js';
export type { Source, SourceUpdate } from './access/source.js';
export { isAnyReviewDue, loadSource, loadSources, takeDueReviews } from './access/sources.store.js';
export { isWindow } from './access/spans.js';
export {
  spliceTerms,
  type Bill,
  type Reversal,
  type ReversalKind,
  type Term,
  type TermItem,
} from './access/terms.js';
export { BALANCE, CreditsController } from './credits/credits.controller.js';
export { Credits, type Balance } from './credits/credits.js';
export { CreditEntry } from './credits/credits.store.js';
export { holderOf, type Earning } from './credits/earnings.js';
export { EntitlementsModule } from './entitlements.module.js';
export { AccessCache } from './lookup/access-cache.js';
export type { AccessWindow, Answer, Entitlements } from './lookup/answers.js';
export { CachedLookups } from './lookup/cached-lookups.js';
export { ChecksController } from './lookup/checks.controller.js';
export { LookupsController } from './lookup/lookups.controller.js';
export { OfrepController } from './ofrep/ofrep.controller.js';
export { findLapses, type Lapse } from './operators/lapses.js';
export { Overrides } from './operators/overrides.js';
export {
  loadStanding,
  type SourceView,
  type SpanView,
  type Standing,
} from './operators/standing.js';
export { LATEST_GENERATION, Policies } from './policy/policies.js';
export { readPolicyFile } from './policy/policy-file.js';
export { policyImpact } from './policy/policy-impact.js';
export { Policy } from './policy/policy.js';
