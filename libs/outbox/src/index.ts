export { AlertRecord, type Alert } from './alerting/alerts.store.js';
export { ALERT_KINDS, subjectOfDestination, type AlertKind } from './alerting/kinds.js';
export { Alerts, type Condition } from './alerts.js';
export { DeliveryLog, type DeliveryView } from './delivery-log.js';
export {
  countReplayable,
  discardDead,
  groupDeadDeliveries,
  type DeliveryGroup,
} from './delivery-log.store.js';
export { countMessages } from './delivery/deliveries.store.js';
export { DELIVERY_STATES, type DeliveryState } from './delivery/retries.js';
export { checkDestinations } from './destinations/destinations.js';
export { checkSlack } from './destinations/slack-destination.js';
export { OutboxModule } from './outbox.module.js';
export { MESSAGE_TYPES, nextVersion, writeMessages, type Message } from './outbox.store.js';
export { Relay } from './relay.js';
