import { parentPort, workerData } from 'node:worker_threads';
import { readStatement } from './read-statement.js';
import { BadStatement, type ReadOptions } from './statement.js';

const { bytes, options } = workerData as { bytes: Uint8Array; options: ReadOptions };
try {
  parentPort!.postMessage(readStatement(bytes, options));
} catch (error) {
  // An error's class does not survive the way out of a thread.
  if (!(error instanceof BadStatement)) throw error;
  parentPort!.postMessage(error.message);
}
