// For the commands that only call a running service: the index would load NestJS and TypeORM.
export { FIGURES, reportRows, type Figure, type Report } from './reports/report.js';
export { STATEMENT_BYTES_MAX } from './statements/statement.js';
