export { writeBackup } from './backup/backup.js';
export { restoreBackup } from './backup/restore.js';
export { andThen } from './and-then.js';
export { Clock } from './clock.js';
export { addToGroup, byId, compareText, distinct, groupBy } from './collections.js';
export {
  Database,
  DatabaseOutage,
  INSIST_ON_DURABLE_COMMIT,
  LockTimeout,
  type Queryable,
  type Transaction,
} from './database/database.js';
export { Columns } from './database/columns.js';
export { causeIn } from './database/causes.js';
export { databaseTimeMs, inspectDatabase, type DatabaseFacts } from './database/inspection.js';
export { takeLock } from './database/locks.js';
export { migrate } from './database/migrate.js';
export { syncFolder } from './embedded/data-dir.js';
export { startEmbeddedPostgres } from './embedded/embedded-postgres.js';
export { OpenTo, Operator } from './http/api-key.guard.js';
export { Direct } from './http/direct-routes.js';
export { ApiKeys } from './http/api-keys.js';
export {
  ConsoleSessions,
  SESSION_COOKIE,
  SESSION_SECONDS,
  sessionIn,
} from './http/console-sessions.js';
export {
  checkedId,
  ID_LENGTH_MAX,
  validId,
  validIdempotencyKey,
  validInput,
} from './http/parameters.js';
export { findPage, PageQuery, ROW_ID, type Page } from './http/pages.js';
export { requestIdOf, traceOperations, withRequestId } from './http/request-ids.js';
export { sendProblem } from './http/problem.filter.js';
export {
  Activity,
  REFUSAL_CAUSES,
  THROUGHPUT,
  type ActivityName,
  type RefusalCause,
} from './watching/activity.js';
export {
  ACTIVITY_RANGES,
  loadTallies,
  type ActivityRange,
  type Tally,
} from './watching/activity.store.js';
export { Metrics } from './watching/metrics.js';
export { Log } from './log.js';
export { PlatformModule, type Platform } from './platform.module.js';
export { BackgroundWork } from './queue/background-work.js';
export { QueueBackend } from './queue/queue-backend.js';
export {
  checkEnvironment,
  commaList,
  processVariables,
  type Environment,
  type Variables,
} from './settings/environment.js';
export { previewSettings } from './settings/preview.js';
export { Settings, type Mode, type Role, type SecretName } from './settings/settings.js';
export { StartupError } from './startup-error.js';
export { codeOf, errorText, readTextFile, storable } from './text.js';
export {
  backoffMs,
  DAY_SECONDS,
  HOUR_SECONDS,
  isoFromSeconds,
  isoOrNull,
  MINUTE_SECONDS,
} from './time.js';
export { described, object, shapes } from './http/shapes.js';
export { Coalesced } from './coalesced.js';
export { Broadcast } from './queue/broadcast.js';
export { bodyOf, fields } from './http/bodies.js';
export {
  databaseToFill,
  localAdminApi,
  localDatabase,
  localWebhookEndpoint,
} from './settings/local-service.js';
