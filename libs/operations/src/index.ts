export { EventsController } from './events.controller.js';
export { MessagesController } from './messages.controller.js';
export { ObjectsController } from './objects.controller.js';
export { StatusController } from './status.controller.js';
export { AuditEntry } from './audit-log.js';
export { CheckoutsController } from './checkouts.controller.js';
export { CustomersController } from './customers.controller.js';
export { OverridesController } from './overrides.controller.js';
