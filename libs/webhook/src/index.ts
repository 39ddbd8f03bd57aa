export { Inbox, type EventView } from './inbox.js';
export { WebhookController } from './intake/webhook.controller.js';
export { EVENT_STATES, StoredEvent, type EventState } from './stored-event.js';
export { WebhookModule } from './webhook.module.js';
export { CatchUp } from './catch-up.js';
export {
  countSetAside,
  groupDeadEvents,
  SET_ASIDE_STATES,
  type EventGroup,
} from './set-aside.store.js';
export { PayloadKeys } from './payloads/payload-keys.js';
export {
  countPayloads,
  findPayload,
  keyIdsInUse,
  lastSeq,
  loadFirstPayloads,
  REWRITE_AT_ONCE,
  rewritePayloads,
} from './payloads/payloads.store.js';
