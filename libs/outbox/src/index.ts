export {
  countMessages,
  groupDeadDeliveries,
  loadDeliveryStats,
  type DeliveryGroup,
  type DeliveryStats,
  type DeliveryView,
} from './delivery-log.store.js';
export { Endpoint } from './delivery/endpoint.js';
export { errorOf } from './delivery/reply.js';
export { jsonRequest, signedRequest, webhookId, type OutgoingMessage } from './delivery/request.js';
export {
  callableUrl,
  checkDestinations,
  signersOf,
  type Destination,
  type Target,
} from './destinations/destinations.js';
export {
  MESSAGE_TYPES,
  nextVersion,
  PRIORITY,
  type Message,
  type MessageType,
} from './messages.js';
export { loadMessagesExcept } from './messages.store.js';
export { Outbox } from './outbox.js';
export { OutboxModule } from './outbox.module.js';
export { repairOutboxTimes } from './clock-repair.store.js';
export { installDestinations, type RoutedDestination } from './destinations/destinations.store.js';
