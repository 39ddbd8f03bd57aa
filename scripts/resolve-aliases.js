// TypeScript leaves imports such as '@ledgerhook/billing' as they are. Node needs their paths.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';

const { paths } = JSON.parse(readFileSync('tsconfig.json', 'utf8')).compilerOptions;

for (const name of readdirSync('dist', { recursive: true })) {
  if (!/\.(js|d\.ts)$/.test(name)) continue;
  const pathOf = (alias) => `./${relative(dirname(name), paths[alias][0]).replace(/ts$/, 'js')}`;
  const file = join('dist', name);
  const code = readFileSync(file, 'utf8').replace(
    /(?<=(?:from |import |import\()['"])[^'"]+/g,
    (alias) => (Object.hasOwn(paths, alias) ? pathOf(alias) : alias),
  );
  writeFileSync(file, code);
}
