import { readFileSync } from 'node:fs';
import { StartupError } from './startup-error.js';

const ERROR_TEXT_MAX = 1000;

/** PostgreSQL stores neither NUL nor half of a surrogate pair, and JSON can carry both. */
export function storable(text: string): string {
  return (text.includes('\0') ? text.replaceAll('\0', '\uFFFD') : text).toWellFormed();
}

/** Only the message: the error objects of the SDK and of TypeORM hold payloads and headers. */
export function errorText(error: unknown): string {
  const text =
    error instanceof Error ? error.message || codeOf(error) || error.name : String(error);
  return storable(text.slice(0, ERROR_TEXT_MAX));
}

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** Gives null where there is no such file. */
export function readTextFile(path: string): string | null {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return null;
    throw new StartupError(`${path} cannot be read as UTF-8 text: ${errorText(error)}`);
  }
}

/** Such as "a, b and 3 more". */
export function someOf(names: readonly string[], most: number): string {
  const more = names.length - most;
  return names.slice(0, most).join(', ') + (more > 0 ? ` and ${more} more` : '');
}
