export { AccessWriter, type Recorded } from './access/access-writer.js';
export { lastSightings, type KeySighting, type LookupKeys } from './access/lookup-keys.js';
export { loadLookupKeys, saveLookupKeys } from './access/lookup-keys.store.js';
export { sourcesFrom, type CustomerUpdate } from './access/next-sources.js';
export { AccessTimeline, presentMoment } from './lookup/access-timeline.js';
export { customAllowanceAt } from './access/custom-limits.js';
export { pricesPaidFor } from './access/derive.js';
export { customerOf, type Source, type SourceUpdate } from './access/source.js';
export { dueReviewsSql, loadSources, takeDueReviews } from './access/sources.store.js';
export { ACCESS_REASONS, givesAccess, windowsAt, type Suspension } from './access/windows.js';
export {
  splicePhases,
  type Bill,
  type CustomAllowance,
  type Trouble,
  type ReversalKind,
  type Phase,
  type PhaseItem,
  type Priced,
} from './access/phases.js';
export { AccessCache } from './lookup/access-cache.js';
export { ChangeFeed } from './lookup/change-feed.js';
export type { AccessWindow, Answer, Entitlements } from './lookup/answers.js';
export { type ExpiringAccess } from './operators/expiring-access.js';
export { contactInPlaceOfId, CustomerIds } from './operators/customer-ids.js';
export { CustomerLinks } from './operators/links.js';
export { OperatorActions } from './operators/operator-actions.js';
export { strangersAt, strangersIn } from './access/strangers.js';
export { Overrides } from './operators/overrides.js';
export {
  loadAccessDetail,
  type SourceView,
  type WindowView,
  type AccessDetail,
} from './operators/access-detail.js';
export { saveImportState } from './policy/import-state.store.js';
export {
  LATEST_GENERATION,
  loadPolicyDocument,
  Policies,
  POLICY_VERSION,
  type PolicyVersion,
} from './policy/policies.js';
export { parsePolicy, readPolicyFile } from './policy/policy-file.js';
export { policyImpact, type Impact } from './policy/policy-impact.js';
export { Policy, type Plan } from './policy/policy.js';
export { reasonToTakeBack } from './access/rules.js';
export { extendedBy } from './access/extensions.js';
export { CustomerView } from './lookup/customer-view.js';
export { loadSuspensions } from './operators/suspensions.js';
export type { Interval } from './policy/policy-schema.js';
export { loadViews, withPast } from './lookup/views.js';
export { EntitlementsModule } from './entitlements.module.js';
export { ONE_TIME_PRICES } from './access/unmapped-prices.js';
export { eraseFromAccess, sourceIdsOwnedBy } from './access/erase.store.js';
export type { CreditAnswers, Effect, Linked, Merged, WithEffect } from './operators/effect.js';
export { Heartbeat } from './deploys/heartbeat.js';
export { destinationsIn, policyFileOf } from './deploys/policy-fingerprint.js';
export type { AppliedPolicy } from './deploys/policy-installer.js';
export { loadPolicyStatus, type PolicyStatus } from './deploys/policy-status.js';
export { clockWentBackSql, repairAccessTimes } from './downtime/clock-repair.store.js';
export { AWAITED_GAP, closeGaps, takeAwaitedGaps } from './downtime/listening.store.js';
export { removeOldDecisions } from './access/decisions.store.js';
