export { OpenTo, Operator, requireRole, RoleOfCaller } from './api-key.guard.js';
export {
  audit,
  AuditEntry,
  eraseAuditNotes,
  ERASED_NOTE,
  type Action,
  type NewAuditEntry,
} from './audit-log.js';
export { AuthModule } from './auth.module.js';
export { Direct } from './direct-routes.js';
export { keyReused, onceForKey, TakesIdempotencyKey, type KeyedRequest } from './idempotency.js';
export { OptionalNote, RequiredNote } from './notes.dto.js';
export { isWithinLimit } from './rate-limits.js';
export { audiencesFor, whoMay, type Audience, type CallerRole } from './roles.js';
export type { CurrentOperator, SignedIn } from './sign-in.controller.js';
export { repairAuthTimes } from './clock-repair.store.js';
export { prolongSessions } from './console-sessions.js';
