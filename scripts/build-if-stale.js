import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const main = join(root, 'dist/apps/ledgerhook/src/main.js');

const sources = ['apps', 'libs']
  .flatMap((folder) =>
    readdirSync(join(root, folder), { recursive: true }).map((name) => join(folder, name)),
  )
  .concat('tsconfig.json', 'tsconfig.build.json', 'nest-cli.json');
const builtAt = statSync(main, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (sources.some((source) => statSync(join(root, source)).mtimeMs > builtAt)) {
  const nest = join(root, 'node_modules/@nestjs/cli/bin/nest.js');
  execFileSync(process.execPath, [nest, 'build'], { cwd: root, stdio: ['ignore', 2, 2] });
  chmodSync(main, 0o755);
}
