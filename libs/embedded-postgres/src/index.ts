export {
  startEmbeddedPostgres,
  visitEmbeddedPostgres,
  type EmbeddedPostgres,
} from './embedded-postgres.js';
export { syncFolder, keptSecret, prepareDataDir } from './data-dir.js';
export { startTemporaryPostgres } from './temporary.js';
