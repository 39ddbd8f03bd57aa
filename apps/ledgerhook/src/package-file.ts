import { createRequire } from 'node:module';
import { join } from 'node:path';

/** Goes by the package's own name, which holds in the sources, the build and the bundle alike. */
export function packageFile(path: string): string {
  return join(createRequire(import.meta.url).resolve('ledgerhook/package.json'), '..', path);
}
