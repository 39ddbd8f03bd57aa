// Node and bundlers take the ES modules, even from `require`, so an application has one copy of each
// class. The CommonJS build is for loaders that cannot, such as Jest in its default mode.
import { execFileSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const TSC = fileURLToPath(import.meta.resolve('typescript/bin/tsc'));

// Standard output stays clear for `npm pack --json`.
const compile = (...options) =>
  execFileSync(process.execPath, [TSC, '-p', 'tsconfig.build.json', ...options], {
    stdio: ['ignore', 2, 2],
  });

process.chdir(import.meta.dirname);
rmSync('dist', { recursive: true, force: true });
compile();
compile('--module', 'commonjs', '--moduleResolution', 'bundler', '--outDir', 'dist/cjs');
writeFileSync('dist/cjs/package.json', '{ "type": "commonjs" }\n');
