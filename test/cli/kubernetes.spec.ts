import assert from 'node:assert/strict';
// Runs each container of deploy/kubernetes as a process, with what its manifest gives it.
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { parse, parseAllDocuments } from 'yaml';
import { Api } from '../support/api.js';
import { newFolder, sql } from '../support/postgres.js';
import { Command, onNewDatabase, stopProcesses } from '../support/process.js';
import { subscriptionEvent } from '../support/subscription-event.js';
import { until } from '../support/wait.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const read = (path: string) => readFileSync(join(ROOT, path), 'utf8');
const KUSTOMIZATION = parse(read('deploy/kubernetes/kustomization.yaml'));
const OBJECTS = KUSTOMIZATION.resources
  .flatMap((name) => parseAllDocuments(read(`deploy/kubernetes/${name}`)))
  .map((document) => document.toJS());
const specOf = (kind: string, name: string) =>
  OBJECTS.find((object) => object.kind === kind && object.metadata.name === name).spec;

/** Stands for the containers' file system, which has no node_modules. */
const image = newFolder();
let secrets: Record<string, Record<string, string>>;
let migration: Pod, front: Pod, worker: Pod;

class Pod {
  readonly template;
  readonly container;
  readonly env: Record<string, string> = {};
  readonly home = newFolder();
  readonly command: Command;

  constructor(kind: string, name: string) {
    this.template = specOf(kind, name).template;
    [this.container] = this.template.spec.containers;
    const { args, env, envFrom = [], volumeMounts = [] } = this.container;
    for (const { secretRef } of envFrom) Object.assign(this.env, secrets[secretRef.name]);
    for (const { name, value, valueFrom: { secretKeyRef: from } = {} as any } of env)
      this.env[name] = from ? secrets[from.name]![from.key] : value;
    for (const { name, mountPath } of volumeMounts) {
      const { configMap } = this.template.spec.volumes.find((volume) => volume.name === name);
      const { files } = KUSTOMIZATION.configMapGenerator.find((map) => map.name === configMap.name);
      cpSync(join(ROOT, 'ledgerhook.example.yaml'), join(image, mountPath, files[0]));
    }
    // The pods share this machine's network and files, so their address and paths must differ.
    const own = { HOST: '127.0.0.1', PORT: '0', HOME: this.home, TMPDIR: this.home };
    const POLICY_FILE = this.env.POLICY_FILE && join(image, this.env.POLICY_FILE);
    this.command = new Command(args, {
      main: join(image, /ln -s (\S+) \/usr\/local\/bin\/ledgerhook/.exec(read('Dockerfile'))![1]!),
      cwd: this.home,
      env: { ...this.env, ...own, POLICY_FILE },
    });
  }

  async api(portName: string) {
    const { containerPort } = this.container.ports.find(({ name }) => name === portName);
    assert.deepEqual([this.env.HOST, this.env.PORT], ['0.0.0.0', String(containerPort)]);
    return new Api(await this.command.url());
  }

  async probe(name: string) {
    const { path, port } = this.container[`${name}Probe`].httpGet;
    return (await (await this.api(port)).request(path, { key: null })).status;
  }
}

beforeAll(async () => {
  const lastStage = read('Dockerfile')
    .split(/^FROM /m)
    .at(-1)!;
  for (const [, from, to] of lastStage.matchAll(/^COPY --from=build \/app\/(\S+) (\S+)$/gm))
    cpSync(join(ROOT, from!), join(image, to!), { recursive: true });
  secrets = { ledgerhook: await onNewDatabase() };
  migration = new Pod('Job', 'ledgerhook-migrate');
  await migration.command.ended;
  front = new Pod('Deployment', 'ledgerhook-api');
  worker = new Pod('Deployment', 'ledgerhook-worker');
});
afterAll(stopProcesses);

const throughService = () => front.api(specOf('Service', 'ledgerhook').ports[0].targetPort);

test('the Job migrates an empty database, with no key', async () => {
  expect(migration.command.output).toMatch(/^Migrations run: \d+/);
  expect(await migration.command.ended).toBe(0);
  expect(Object.keys(migration.env).join()).not.toMatch(/KEY|SECRET/);
});

test('the pods start and pass their probes', async () => {
  for (const name of ['startup', 'readiness', 'liveness'])
    expect(await front.probe(name)).toBe(200);
  for (const name of ['startup', 'liveness']) expect(await worker.probe(name)).toBe(200);
});

test('a webhook at the Ingress’s path gives access by the mounted policy', async () => {
  const { selector } = specOf('Service', 'ledgerhook');
  expect(front.template.metadata.labels).toMatchObject(selector);
  expect(worker.template.metadata.labels).not.toMatchObject(selector);
  const [{ path }] = specOf('Ingress', 'ledgerhook').rules[0].http.paths;
  const api = await throughService();
  expect((await api.request(path, { key: null, json: {} })).body.detail).toMatch(/signature/i);

  await api.deliver(subscriptionEvent('buyer', { price: 'price_pro_monthly' }));
  expect(await api.check('cus_buyer', 'sso')).toMatchObject({ allowed: true });
  expect(await api.check('cus_other', 'sso')).toMatchObject({ allowed: false });
  expect((await fetch(`${api.url}/console`)).status).toBe(200);
  expect((await api.call('/docs-json')).info.title).toBe('Ledgerhook');
});

test('a read-only database neither restarts the pods nor cuts off lookups', async () => {
  const database = new URL(front.env.DATABASE_URL!).pathname.slice(1);
  await sql(
    process.env.TEST_POSTGRES_URL!,
    `ALTER DATABASE ${database} SET default_transaction_read_only = on`,
  );
  await sql(
    process.env.TEST_POSTGRES_URL!,
    'SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = $1',
    [database],
  );
  await until('no webhook can be stored', async () => (await front.probe('startup')) === 503);

  expect(await front.probe('readiness')).toBe(200);
  expect(await front.probe('liveness')).toBe(200);
  expect(await worker.probe('liveness')).toBe(200);
  const api = await throughService();
  expect(await api.check('cus_buyer', 'sso')).toMatchObject({ allowed: true });
  expect(await api.check('cus_unseen', 'projects')).toMatchObject({ allowed: true, limit: 3 });
});

test('SIGTERM stops the pods, which have written no file', async () => {
  expect(await Promise.all([front.command.stop(), worker.command.stop()])).toEqual([0, 0]);
  for (const { home } of [migration, front, worker]) expect(readdirSync(home)).toEqual([]);
});
