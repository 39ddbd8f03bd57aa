export { BankModule } from './bank.module.js';
export { csvFile, ExportQuery } from './csv-export.js';
export { Matcher } from './matching/matcher.js';
export { PayoutsController } from './payouts/payouts.controller.js';
export { ReportsController } from './reports/reports.controller.js';
export type { PayoutView } from './payouts/payout-view.js';
export type { LineView } from './statements/lines.store.js';
export { StatementQuery, uploadedBytes } from './statements/upload.js';
export { Statements, type Imported } from './statements/statements.js';
