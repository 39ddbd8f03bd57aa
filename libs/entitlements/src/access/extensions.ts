import type { Source } from './source.js';
import { windowsAt, type SourceWindow } from './windows.js';

/** The subscription whose grace this grant extends. The two count as one, and never add up. */
export function extendedBy({ type, ownerHints }: Source): string | null {
  return type === 'grant' ? (ownerHints.parent ?? null) : null;
}

/** A grant that is given to an id, and does not go with a subscription. */
export function isPlainGrant(source: Source): boolean {
  return source.type === 'grant' && extendedBy(source) === null;
}

/**
 * The windows that an extension would continue, and the time that it must go past. They are the
 * subscription's if it is in grace, or else an earlier extension's. Null where there is neither.
 */
export function graceToExtend(
  subscription: Source,
  extensions: readonly Source[],
  at: number,
): { endsAt: number; windows: SourceWindow[] } | null {
  const given = windowsAt(subscription, at);
  const graceEnds = given.flatMap(({ reason, endsAt }) => (reason === 'grace' ? endsAt! : []));
  if (graceEnds.length > 0) return { endsAt: Math.min(...graceEnds), windows: given };
  const extended = extensions.flatMap((extension) => windowsAt(extension, at));
  return extended.length > 0 ? { endsAt: at, windows: extended } : null;
}
