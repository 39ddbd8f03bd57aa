export {
  AlertRecord,
  countOpenAlerts,
  findAlert,
  findOpenAlerts,
  pageOfOpenAlerts,
  type Alert,
  type AlertChanges,
} from './alerts.store.js';
export { Alerts, type Condition } from './alerts.js';
export { type AlertKind, ALERT_KINDS, subjectOfDestination } from './kinds.js';
export { checkSlack } from './slack-destination.js';
export { AlertsModule } from './alerts.module.js';
