// Prints the URL of each module that importing the argument loads.
import { writeSync } from 'node:fs';
import { register } from 'node:module';
import { isMainThread } from 'node:worker_threads';

export function load(url, context, next) {
  writeSync(1, `${url}\n`);
  return next(url, context);
}

// Node loads this file a second time, on the thread of its hooks.
if (isMainThread) {
  register(import.meta.url);
  await import(process.argv[2]);
}
