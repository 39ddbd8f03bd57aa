// Joins the compiled service and every package that it uses into dist/bundle, which is what ships.
// It starts faster than thousands of small files, and never meets the packages of a project that
// installs Ledgerhook beside a NestJS or a TypeORM of its own.
import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { basename, join } from 'node:path';
import { build } from 'rolldown';
import { licenseNotices } from './license-notices.js';

const OUTPUT = 'dist/bundle';
const ENTRIES = {
  main: 'dist/apps/ledgerhook/src/main.js',
  'reader-thread': 'dist/libs/bank/src/reading/reader-thread.js',
};
/** Files that packages read from disk, by the folder of the bundle that they go to. */
const FILES = {
  '.': ['node_modules/open/xdg-open'],
  'swagger-ui': [
    'favicon-16x16.png',
    'favicon-32x32.png',
    'swagger-ui.css',
    'swagger-ui-bundle.js',
    'swagger-ui-bundle.js.LICENSE.txt',
    'swagger-ui-standalone-preset.js',
    'swagger-ui-standalone-preset.js.LICENSE.txt',
  ].map((name) => `node_modules/swagger-ui-dist/${name}`),
};
/** Optional packages that may be installed here, and that the service does without. */
const LEFT_OUT = ['msgpackr-extract', 'supports-color'];

/**
 * NestJS, TypeORM and others try to load optional packages, such as @nestjs/microservices. Left as
 * they are, those imports would find the project's copy. They get a path that does not exist.
 */
const withoutOptionalPackages = {
  name: 'without-optional-packages',
  resolveId: {
    filter: { id: /^[@a-z]/ },
    async handler(id, importer, { kind }) {
      if (!importer?.includes('node_modules') || isBuiltin(id)) return null;
      const found = !LEFT_OUT.includes(id) && (await this.resolve(id, importer, { kind }));
      return found || { id: `/not-bundled/${id}`, external: 'absolute' };
    },
  },
};

rmSync(OUTPUT, { recursive: true, force: true });
const { output } = await build({
  input: ENTRIES,
  platform: 'node',
  plugins: [withoutOptionalPackages],
  onLog: (level, log, report) => report(level === 'warn' ? 'error' : level, log),
  checks: { pluginTimings: false },
  output: {
    dir: OUTPUT,
    // NestJS, Swagger and TypeORM's migrations go by the names of classes.
    keepNames: true,
    comments: { jsdoc: false },
    // Node keeps each file's text in memory, at twice the size if one character is not ASCII.
    minify: {
      compress: false,
      mangle: false,
      codegen: { removeWhitespace: false, asciiOnly: true },
    },
  },
});

for (const [folder, files] of Object.entries(FILES))
  for (const file of files) cpSync(file, join(OUTPUT, folder, basename(file)));

const sources = [...output.flatMap((chunk) => chunk.moduleIds), ...Object.values(FILES).flat()];
writeFileSync(join(OUTPUT, 'THIRD-PARTY-LICENSES.txt'), licenseNotices(sources));

// Jest, as most projects set it up, can load only CommonJS.
await build({
  input: 'dist/libs/testing/src/index.js',
  platform: 'node',
  external: ['standardwebhooks'],
  output: { file: 'dist/libs/testing/index.cjs', format: 'cjs' },
});
