import assert from 'node:assert/strict';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { checkRunners } from '../kit/check-runners.js';
import { Project } from './project.js';

const TSC = fileURLToPath(new URL('../../node_modules/typescript/bin/tsc', import.meta.url));

const nest = (version, ...names) =>
  Object.fromEntries(names.map((name) => [`@nestjs/${name}`, version]));

/** Each has other versions of what the service uses, and packages that NestJS loads if it finds them. */
export const APPLICATIONS = {
  'nestjs-11': {
    ...nest('11.2.16', 'common', 'core', 'platform-express', 'microservices', 'websockets'),
    '@nestjs/bullmq': '11.0.5',
    '@nestjs/swagger': '11.4.8',
    bullmq: '5.81.6',
    'class-transformer': '0.4.1',
    'class-validator': '0.14.2',
    fastify: '4.29.1',
    'reflect-metadata': '0.1.14',
    typeorm: '0.3.31',
  },
  'nestjs-12': {
    ...nest('12.6.3', 'common', 'core', 'platform-express', 'microservices'),
    'reflect-metadata': '0.2.2',
  },
};

/** Runs the service, the client and the guard in an application with a NestJS of its own. */
export async function checkApplication(tally, name, tarball, folder) {
  const check = (what, verify) => tally.check(`${name}: ${what}`, verify);
  const dependencies = { ...APPLICATIONS[name], '@types/node': '20.19.43', rxjs: '7.8.2' };
  const project = new Project(join(folder, name), dependencies);
  const node = (...args) => project.run([process.execPath, ...args]);
  const loadedBy = (entry) => node('loaded-by.mjs', entry);
  cpSync(fileURLToPath(new URL('application', import.meta.url)), project.cwd, { recursive: true });
  project.install(tarball);

  await check('the client loads only itself and standardwebhooks', () => {
    const loaded = loadedBy('ledgerhook/client');
    assert.ok(loaded.some((url) => url.endsWith('/libs/client/src/client.js')));
    const own = /\/libs\/client\/src\/|\/node_modules\/standardwebhooks\//;
    assert.deepEqual(
      loaded.filter((url) => !own.test(url)),
      [],
    );
  });
  await check('the guard loads none of the server', () => {
    const loaded = loadedBy('ledgerhook/nestjs');
    assert.ok(loaded.some((url) => url.endsWith('/entitlement.guard.js')));
    const server = /\/ledgerhook\/dist\/(?!libs\/client\/)|\/(typeorm|pg|bullmq|fastify)\//;
    assert.deepEqual(
      loaded.filter((url) => server.test(url)),
      [],
    );
  });
  await check('its TypeScript compiles against every entry point', () => {
    node(TSC);
    // As older NestJS projects are set up, which do not read `exports`.
    const older = ['--module', 'commonjs', '--moduleResolution', 'node10', '--skipLibCheck'];
    if (name === 'nestjs-11') node(TSC, '--noEmit', '--ignoreDeprecations', '6.0', ...older);
  });
  await project.serve(check, (service) =>
    check('the guard works from require', () => {
      const key = readFileSync(join(project.cwd, '.ledgerhook/app-api-key'), 'utf8').trim();
      const variables = { LEDGERHOOK_URL: service.url, LEDGERHOOK_API_KEY: key };
      assert.deepEqual(project.run([process.execPath, 'main.js'], variables), [
        '200 subscribed',
        '403 not_entitled',
        '403 no_customer',
      ]);
    }),
  );
  // Without require(esm), Node takes the CommonJS build, as Jest does.
  for (const flags of [[], ['--no-experimental-require-module']])
    await check(`the test kit works from require ${flags.join()}`, () => {
      assert.deepEqual(node(...flags, 'kit.js'), ['false', 'true']);
    });
  if (name === 'nestjs-11') await checkRunners(check, project);
}
