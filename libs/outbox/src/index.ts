export { AlertRecord, Alerts, type Alert, type AlertKind } from './alerts.js';
export { OutboxModule } from './outbox.module.js';
export {
  countMessages,
  MESSAGE_TYPES,
  nextVersion,
  writeMessages,
  type Message,
} from './outbox.store.js';
