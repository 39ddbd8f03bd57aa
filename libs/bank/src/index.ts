export { BankModule } from './bank.module.js';
export { csvFile, everyRow, ExportQuery } from './csv-export.js';
export { Matcher } from './matching/matcher.js';
export { PayoutsController } from './payouts/payouts.controller.js';
export { FIGURES, reportRows, type Figure, type Report } from './reports/report.js';
export { ReportsController } from './reports/reports.controller.js';
export { STATEMENT_BYTES_MAX, StatementsController } from './statements/statements.controller.js';
export type { Imported } from './statements/statements.js';
