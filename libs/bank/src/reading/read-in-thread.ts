import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { codeOf } from '@ledgerhook/platform';
import { Lines } from './lines.js';
import { isZip, readStatement } from './read-statement.js';
import { READER_SCRIPT } from './reader-script.js';
import type { ThreadReply } from './reader-thread.js';
import type { StatementFile } from './statement-file.js';
import { BadStatement, type ReadOptions } from './statement.js';

// Parsing a smaller file takes less time than starting a thread. A small zip can hold a large one.
const THREAD_FROM_BYTES = 512 * 1024;
// Rows are dropped as soon as they are read, so a small young generation is enough.
const THREAD_LIMITS = { maxYoungGenerationSizeMb: 12, maxOldGenerationSizeMb: 1024 };

/**
 * A large file takes seconds to parse, during which webhooks and lookups must still be answered.
 * Its memory is handed to the thread, so the caller cannot use `bytes` afterwards.
 */
export async function readInThread(
  bytes: Uint8Array,
  options: ReadOptions,
): Promise<StatementFile> {
  if (bytes.length < THREAD_FROM_BYTES && !isZip(bytes)) return readStatement(bytes, options);
  const thread = new Worker(READER_SCRIPT, {
    workerData: { bytes, options },
    transferList: [bytes.buffer as ArrayBuffer],
    resourceLimits: THREAD_LIMITS,
  });
  try {
    const [reply] = (await once(thread, 'message')) as [ThreadReply];
    if ('file' in reply) return { ...reply.file, lines: new Lines(reply.packed) };
    throw Object.assign(new BadStatement(reply.refusal), { table: reply.table });
  } catch (error) {
    if (codeOf(error) !== 'ERR_WORKER_OUT_OF_MEMORY') throw error;
    throw new BadStatement(
      'The file needs more memory than the service has. Export a shorter period, or a CSV.',
    );
  } finally {
    // The thread's memory is given back before the import needs its own.
    await thread.terminate();
  }
}
