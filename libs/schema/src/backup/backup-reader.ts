import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { StartupError } from '@ledgerhook/platform';
import { header, LENGTH_BYTES, type BackupHeader } from './backup-format.js';

const CHUNK_BYTES = 2 ** 20;
const HEADER_BYTES_MAX = 2 ** 20;
const NEWLINE = 10;
const END_OF_TEXT = Buffer.from('\\.\n');

/** Takes a backup apart, from its start to its end. */
export class BackupReader {
  private readonly chunks: AsyncIterator<Buffer, void>;
  private unread: Buffer = Buffer.alloc(0);

  constructor(file: Readable) {
    const plain = pipeline(file, createGunzip({ chunkSize: CHUNK_BYTES }), () => {});
    this.chunks = plain[Symbol.asyncIterator]();
  }

  async header(): Promise<BackupHeader> {
    while (!this.unread.includes(NEWLINE) && this.unread.length < HEADER_BYTES_MAX)
      if (!(await this.readMore())) break;
    try {
      return header.parse(JSON.parse(String(this.take(this.unread.indexOf(NEWLINE) + 1))));
    } catch {
      throw new StartupError('The file is no Ledgerhook backup.');
    }
  }

  async *binaryTable(): AsyncGenerator<Buffer> {
    for (;;) {
      while (this.unread.length < LENGTH_BYTES) await this.requireMore();
      let left = this.take(LENGTH_BYTES).readUInt32BE();
      if (left === 0) return;
      while (left > 0) {
        if (this.unread.length === 0) await this.requireMore();
        const part = this.take(left);
        left -= part.length;
        yield part;
      }
    }
  }

  /** Gives whole lines, so that what is unread always starts with one. */
  async *textTable(): AsyncGenerator<Buffer> {
    while (!END_OF_TEXT.equals(this.unread.subarray(0, END_OF_TEXT.length))) {
      const beforeEnd = this.unread.indexOf(`\n${String(END_OF_TEXT)}`);
      const lastNewline = beforeEnd < 0 ? this.unread.lastIndexOf(NEWLINE) : beforeEnd;
      if (lastNewline < 0) await this.requireMore();
      else yield this.take(lastNewline + 1);
    }
    this.take(END_OF_TEXT.length);
  }

  /** The last checksum is checked only here. */
  async end(): Promise<void> {
    if (this.unread.length > 0 || (await this.readMore()))
      throw new StartupError('The backup is damaged.');
  }

  private take(bytesMax: number): Buffer {
    const taken = this.unread.subarray(0, bytesMax);
    this.unread = this.unread.subarray(bytesMax);
    return taken;
  }

  private async requireMore(): Promise<void> {
    if (!(await this.readMore())) throw new StartupError('The backup is cut short.');
  }

  private async readMore(): Promise<boolean> {
    const { done, value } = await this.chunks.next().catch(() => {
      throw new StartupError('The file is no Ledgerhook backup, or is damaged or cut short.');
    });
    if (!done) this.unread = this.unread.length > 0 ? Buffer.concat([this.unread, value]) : value;
    return !done;
  }
}
