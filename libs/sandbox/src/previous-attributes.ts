import { isDeepStrictEqual } from 'node:util';
import { type Fields, isFields } from './payloads/common.js';

/** The old values of what changed: objects by their changed leaves, arrays whole, new keys as null. */
export function previousAttributes(before: Fields, after: Fields): Fields {
  const previous: Fields = {};
  for (const key of Object.keys({ ...before, ...after })) {
    const was = before[key] ?? null;
    const is = after[key] ?? null;
    if (isDeepStrictEqual(was, is)) continue;
    previous[key] = isFields(was) && isFields(is) ? previousAttributes(was, is) : was;
  }
  return previous;
}
