import pg from 'pg';

/**
 * A connection that breaks between two queries raises an event, which ends the process if nobody
 * listens, as in BullMQ's migrations. The next query fails all the same, and is reported then.
 */
export class TolerantClient extends pg.Client {
  constructor(config?: pg.ClientConfig) {
    super(config);
    this.on('error', () => {});
  }
}
