// For the commands that only call a running service: the index would load NestJS and TypeORM.
export { distinct } from './collections.js';
export { StartupError } from './startup-error.js';
export { codeOf, errorText, readTextFile } from './text.js';
