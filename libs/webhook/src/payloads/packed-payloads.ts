import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';

/** The bodies of some events, by `payloadName`. */
export type Bodies = Map<string, Buffer>;

// A batch's events are so alike that this gives a tenth of their size, at 3 µs each.
const FAST = { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } };

export function payloadName(eventId: string, account: string): string {
  return `${eventId}\0${account}`;
}

/** Before compression, this is one line of JSON with the names and lengths, and then the bodies. */
export function pack(bodies: Bodies): Buffer {
  const lengths = JSON.stringify(Array.from(bodies, ([name, body]) => [name, body.length]));
  return brotliCompressSync(Buffer.concat([Buffer.from(`${lengths}\n`), ...bodies.values()]), FAST);
}

export function unpack(packed: Buffer): Bodies {
  const bytes = brotliDecompressSync(packed);
  let end = bytes.indexOf('\n') + 1;
  const lengths = JSON.parse(bytes.toString('utf8', 0, end)) as [string, number][];
  return new Map(lengths.map(([name, length]) => [name, bytes.subarray(end, (end += length))]));
}
