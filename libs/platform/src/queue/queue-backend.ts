import {
  createPostgresBackend,
  createRedisBackend,
  setDefaultBackendFactory,
  type ConnectionOptions,
  type Queue,
  type QueueOptions,
  type Worker,
} from 'bullmq';
import { Redis } from 'ioredis';
import { TolerantClient } from '../database/client.js';
import { SCHEMA } from '../database/database.js';
import { StartupError } from '../startup-error.js';
import { errorText } from '../text.js';
import { PostgresBroadcast, RedisBroadcast, type Broadcast } from './broadcast.js';

const RECONNECT_MS = 1000;

/** The one place that knows which backend BullMQ and the broadcast run on. The choice holds for the process. */
export class QueueBackend {
  readonly options: QueueOptions;
  readonly broadcast: Broadcast;
  private readonly redis: Redis | null = null;

  constructor(databaseUrl: string, redisUrl: string | null) {
    if (redisUrl) {
      setDefaultBackendFactory(createRedisBackend);
      this.redis = new Redis(redisUrl, {
        maxRetriesPerRequest: null,
        retryStrategy: () => RECONNECT_MS,
      });
      // The queue and the worker report these errors; without a listener ioredis prints them too.
      this.redis.on('error', () => {});
      this.options = { connection: this.redis, prefix: 'ledgerhook' };
      this.broadcast = new RedisBroadcast(this.redis);
    } else {
      setDefaultBackendFactory(createPostgresBackend);
      const connection = {
        connectionString: databaseUrl,
        Client: TolerantClient,
        schema: SCHEMA,
        migrate: true,
        max: 1,
        // A job is only a wake-up, so it need not wait for the disk.
        options: '-c synchronous_commit=off',
      };
      this.options = { connection: connection as ConnectionOptions };
      this.broadcast = new PostgresBroadcast(databaseUrl);
    }
  }

  /** Redis may come up after us. On PostgreSQL, BullMQ never gets over a failed first connection. */
  async requireStarted(client: Pick<Queue, 'waitUntilReady'>): Promise<void> {
    if (this.redis) return;
    await client.waitUntilReady().catch((error: unknown) => {
      throw new StartupError(
        `The queue cannot use PostgreSQL: ${errorText(error)}\n` +
          'Behind a pooler, set REDIS_URL, or a DATABASE_DIRECT_URL that goes past it.',
      );
    });
  }

  /** A gentle close waits for Redis, which may be away. No job holds anything worth waiting for. */
  closeWorker(worker: Worker): Promise<void> {
    return worker.close(this.redis !== null);
  }

  close(): void {
    this.broadcast.close();
    this.redis?.disconnect();
  }
}
