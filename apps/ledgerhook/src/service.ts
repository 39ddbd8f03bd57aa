import 'reflect-metadata';
import { setTimeout as sleep } from 'node:timers/promises';
import type { DynamicModule, INestApplicationContext } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import { destinationsIn, Heartbeat, policyFileOf, readPolicyFile } from '@ledgerhook/entitlements';
import { Outbox } from '@ledgerhook/outbox';
import {
  Clock,
  codeOf,
  errorText,
  Jobs,
  Log,
  QueueBackend,
  StartupError,
  traceOperations,
} from '@ledgerhook/platform';
import type { Settings } from '@ledgerhook/settings';
import { migrate } from '@ledgerhook/schema';
import { startEmbeddedPostgres } from '@ledgerhook/embedded-postgres';
import { AppModule } from './app.module.js';
import { consolePages } from './console-pages.js';
import { holdRequests, httpAdapter, serveOnlyMonitoring } from './http.js';
import { openDatabase } from './open-database.js';
import { serveOpenApi } from './openapi.js';

const DRAIN_MS = 5000;
const DISCONNECT_MS = 1000;
const CLOSE_IDLE_EVERY_MS = 20;

export interface Service {
  url: string;
  isFirstStart: boolean;
  hasPolicy: boolean;
  /** For whoever moves the clock, and wants what has fallen due to be done without waiting. */
  jobs: Jobs;
  heartbeat: Heartbeat;
  /** Finishes the work in hand. Whatever it cannot finish in time is still owed in PostgreSQL. */
  stop(): Promise<void>;
}

/** What the sandbox gives, to run the service under its own control. */
export interface Driver {
  policy: ReturnType<typeof readPolicyFile>;
  /** Further routes. */
  module: DynamicModule;
  /** Called before any request is served. No worker is started: the driver runs the jobs. */
  takeOver(app: INestApplicationContext, url: string): Promise<void>;
}

async function within(ms: number, work: Promise<unknown>): Promise<void> {
  await Promise.race([work, sleep(ms, null, { ref: false })]);
}

// Node closes idle connections only once. One that was busy just then would be kept alive after
// its answer, and hold up the stop for seconds.
async function drain(app: NestFastifyApplication): Promise<void> {
  const closing = setInterval(
    () => app.getHttpServer().closeIdleConnections(),
    CLOSE_IDLE_EVERY_MS,
  );
  await within(DRAIN_MS, app.close()).finally(() => clearInterval(closing));
}

async function listen(app: NestFastifyApplication, { port, host }: Settings): Promise<string> {
  await app.init();
  const fastify = app.getHttpAdapter().getInstance();
  await fastify.listen({ port, host }).catch((error: unknown) => {
    const cause =
      codeOf(error) === 'EADDRINUSE' ? 'something else is listening there' : codeOf(error);
    throw new StartupError(`PORT and HOST cannot be listened on: ${cause}.`);
  });
  return fastify.listeningOrigin.replace('0.0.0.0', '127.0.0.1');
}

/** The one way to start the service: the command line, the demo and the tests all come through here. */
export async function startService(
  settings: Settings,
  clock = new Clock(),
  driver?: Driver,
): Promise<Service> {
  const policy = driver?.policy ?? readPolicyFile(settings.policyFile);
  const destinations = destinationsIn(policy, settings);
  const log = new Log(settings.logLevel);
  const closers: (() => Promise<void> | void)[] = [];
  const stop = async (): Promise<void> => {
    for (let close; (close = closers.pop());) {
      await Promise.resolve(close()).catch((error: unknown) => log.error('Stopping failed', error));
    }
  };

  try {
    let { databaseUrl } = settings;
    if (databaseUrl === null) {
      const embedded = await startEmbeddedPostgres(settings.dataDir, {
        bin: settings.postgresBin,
      }).catch((error: unknown) => {
        throw new StartupError(errorText(error));
      });
      closers.push(() => embedded.stop());
      databaseUrl = embedded.url;
    }
    const database = await openDatabase(databaseUrl, settings.databasePoolSize);
    closers.push(() => within(DISCONNECT_MS, database.close()));
    const { isNew } = await migrate(database, settings.mode, clock.now());

    const queueBackend = new QueueBackend(
      settings.databaseDirectUrl ?? databaseUrl,
      settings.redisUrl,
    );
    closers.push(() => within(DISCONNECT_MS, queueBackend.close()));
    await queueBackend.start();
    const app = await NestFactory.create<NestFastifyApplication>(
      AppModule.register(settings, { clock, log, database, queueBackend }, driver?.module),
      httpAdapter(),
      { logger: log.forNest(), bodyParser: false, abortOnError: false },
    );
    closers.push(() => drain(app));
    traceOperations(app.getHttpAdapter().getInstance(), log);
    const requests = holdRequests(app.getHttpAdapter().getInstance());
    closers.push(() => requests.release('refuse'));
    if (settings.role === 'worker') serveOnlyMonitoring(app.getHttpAdapter().getInstance());
    else {
      serveOpenApi(app);
      await app.getHttpAdapter().getInstance().register(consolePages);
    }
    const url = await listen(app, settings);
    // Only now that the port is ours, so that a start that fails changes no policy.
    const heartbeat = app.get(Heartbeat);
    await heartbeat.start(policy && policyFileOf(policy, settings.policyFile), {
      isFirstStart: isNew,
    });
    closers.push(() => within(DISCONNECT_MS, heartbeat.stop()));
    await app.get(Outbox).serve(destinations);
    const jobs = app.get(Jobs);
    if (driver) await driver.takeOver(app, url);
    else jobs.start({ withWorkers: settings.role !== 'api' });
    requests.release('serve');
    return {
      url,
      jobs,
      heartbeat,
      isFirstStart: isNew,
      hasPolicy: policy !== null,
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}
