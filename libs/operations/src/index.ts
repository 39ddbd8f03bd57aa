export { EventsController } from './events.controller.js';
export { ObjectsController } from './objects.controller.js';
export { StatusController } from './status.controller.js';
