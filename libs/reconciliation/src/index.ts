export { ReconciliationModule } from './reconciliation.module.js';
export { ReconciliationsController } from './reconciliations.controller.js';
export type { RunView } from './reconciliations.js';
export { lastReconciledAt, Reconciliation } from './runs.store.js';
