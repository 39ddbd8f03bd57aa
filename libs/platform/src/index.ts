export { andThen } from './and-then.js';
export { awaitAll } from './await-all.js';
export { batchLoader } from './batch-loader.js';
export { Clock } from './clock.js';
export * from './collections.js';
export {
  Database,
  INSIST_ON_DURABLE_COMMIT,
  type Queryable,
  type Transaction,
  SCHEMA,
} from './database/database.js';
export { DatabaseOutage, LockTimeout } from './database/errors.js';
export { Columns } from './database/columns.js';
export { causeIn } from './database/causes.js';
export { takeLock } from './database/locks.js';
export * from './http/parameters.js';
export * from './http/pages.js';
export { requestIdOf, traceOperations, withRequestId } from './http/request-ids.js';
export { Operation } from './http/operation.js';
export { sendProblem, type Problem } from './http/problem.filter.js';
export { Metrics } from './metrics.js';
export { Log } from './log.js';
export { PlatformModule, type Platform } from './platform.module.js';
export { QueueBackend } from './queue/queue-backend.js';
export { StartupError } from './startup-error.js';
export * from './text.js';
export * from './time.js';
export { Coalesced } from './coalesced.js';
export { Broadcast } from './queue/broadcast.js';
export { TolerantClient } from './database/client.js';
export { csvFile, ExportQuery, EXPORT_FORMATS } from './http/csv-export.js';
export { Jobs } from './queue/jobs.js';
export { MAINTENANCE, QueueProcessor, WORKER_OPTIONS } from './queue/queue-processor.js';
export { WorkTable, type Claim, type Release } from './queue/work-table.js';
export * from './http/fields.js';
export { connectionAdvice } from './database/connection-advice.js';
export { ChoiceNeeded, DetailedRefusal, InvalidFields } from './http/refusals.js';
export { DATABASE_HISTORY } from './database/history.js';
