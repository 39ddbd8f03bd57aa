// For the commands that only call a running service: the index would load NestJS and TypeORM.
export { distinct } from './collections.js';
export { processVariables } from './settings/environment.js';
export { localAdminApi } from './settings/local-service.js';
export { StartupError } from './startup-error.js';
export { codeOf, errorText } from './text.js';
