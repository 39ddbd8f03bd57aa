export { ReconciliationModule } from './reconciliation.module.js';
export { type RunView } from './reconciliations.js';
export { lastReconciledAt, Reconciliation, repairReconciliationTimes } from './runs.store.js';

export type { ImportStatus } from './import.controller.js';
