/**
 * SQL for a value that changes whenever the database may have lost commits: after a restart, a failover
 * or a restore. Ids and counters may then be given out again, so caches start afresh when it changes.
 */
export const DATABASE_HISTORY = `(date_part('epoch', pg_postmaster_start_time())::text || ':' ||
  pg_relation_filepath('ledgerhook.schema_migrations'))`;
