export { writeBackup } from './backup/backup.js';
export { restoreBackup } from './backup/restore.js';
export { databaseTimeMs, type DatabaseFacts, inspectDatabase } from './inspection.js';
export { adviceOnOtherMode, installedAt, migrate, migrateSchema } from './migrate.js';
export { MIGRATIONS } from './migrations/index.js';
export { takeSnapshot } from './backup/snapshot.js';
