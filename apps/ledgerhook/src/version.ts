import { createRequire } from 'node:module';

// By the package's own name, which holds from the source tree and from the built one alike.
export const VERSION = (
  createRequire(import.meta.url)('ledgerhook/package.json') as { version: string }
).version;
