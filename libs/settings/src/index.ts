export {
  checkEnvironment,
  commaList,
  processVariables,
  type Environment,
  type Variables,
} from './environment.js';
export type { OperatorKey, OperatorRole } from './operator-keys.js';
export { previewSettings } from './preview.js';
export { GENERATED, Settings, type Mode, type Role } from './settings.js';
export * from './stripe-accounts.js';
