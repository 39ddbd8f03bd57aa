import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const MAIN = 'dist/bundle/main.js';
const TSC = 'node_modules/typescript/bin/tsc';
const STEPS = [
  [TSC, '-p', 'tsconfig.build.json'],
  ['scripts/resolve-aliases.js'],
  ['scripts/write-reply-schemas.js'],
  ['scripts/bundle.js'],
  ['node_modules/vite/bin/vite.js', 'build', 'apps/console'],
];
// Written last, so that a build that failed or was interrupted never passes for a fresh one.
const BUILT_FROM = 'dist/built-from.sha256';

function digestOfSources() {
  const sources = ['apps', 'libs', 'scripts']
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)))
    .filter((path) => !path.startsWith(join('libs', 'client', 'dist')))
    .filter((path) => /(?<!\.spec)\.(tsx?|js|json|css|html|svg)$/.test(path) && existsSync(path))
    .concat('tsconfig.json', 'tsconfig.build.json', 'package-lock.json');
  const digest = createHash('sha256');
  for (const path of sources.sort((a, b) => a.localeCompare(b)))
    digest.update(`\0${path}\0`).update(readFileSync(path));
  return digest.digest('hex');
}

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const digest = digestOfSources();
if (existsSync(MAIN) && existsSync(BUILT_FROM) && readFileSync(BUILT_FROM, 'utf8') === digest) {
  process.exit(0);
}

if (!existsSync(TSC)) {
  // npm runs `prepare` after `npm ci --omit=dev` too, and sets NODE_ENV to say so.
  const { npm_lifecycle_event: script, NODE_ENV } = process.env;
  if (script === 'prepare' && NODE_ENV === 'production') process.exit(0);
  console.error('Building Ledgerhook needs its development packages: npm install --include=dev');
  process.exit(1);
}

rmSync('dist', { recursive: true, force: true });
// Standard output stays clear for `npm pack --json` and for whatever runs after the build.
const succeeds = (args) =>
  spawnSync(process.execPath, args, {
    stdio: ['ignore', 2, 2],
    env: { ...process.env, NODE_ENV: 'production' },
  }).status === 0;
if (!STEPS.every(succeeds)) {
  rmSync('dist', { recursive: true, force: true });
  process.exit(1);
}
chmodSync(MAIN, 0o755);
writeFileSync(BUILT_FROM, digest);
