import { second } from '../../format.js';

export interface Pair {
  field: string;
  local: string;
  provider: string;
}

const MOMENT = /(At|End|Start|Date|^created)$/;

/** Each leaf of a value under its path, as text. */
function leavesOf(value: unknown, path = ''): [string, string][] {
  if (typeof value === 'object' && value !== null) {
    return Object.entries(value).flatMap(([key, inner]) =>
      leavesOf(inner, Array.isArray(value) ? `${path}[${key}]` : path ? `${path}.${key}` : key),
    );
  }
  if (value === null) return [];
  const isMoment = typeof value === 'number' && MOMENT.test(path);
  return [
    [path, isMoment ? second(new Date(value * 1000).toISOString()) : String(value as string)],
  ];
}

/** The fields in which two records differ. A field that one of them lacks is empty there. */
export function differing(local: object | null, provider: object | null): Pair[] {
  const [ours, theirs] = [new Map(leavesOf(local)), new Map(leavesOf(provider))];
  return [...new Set([...ours.keys(), ...theirs.keys()])]
    .map((field) => ({ field, local: ours.get(field) ?? '', provider: theirs.get(field) ?? '' }))
    .filter((pair) => pair.local !== pair.provider);
}
