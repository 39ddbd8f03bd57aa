export { LedgerhookClient } from '../client.js';
export { LedgerhookModule, type LedgerhookAsyncOptions } from './ledgerhook.module.js';
export type { LedgerhookOptions } from './options.js';
export type { Refusal } from '../refusal.js';
export { RequiresEntitlement } from './requires-entitlement.js';
