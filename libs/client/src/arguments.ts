import type { Check } from './replies.js';

const HALF_A_SURROGATE_PAIR = /\p{Surrogate}/u;
const VISIBLE_ASCII = /^[!-~]+$/;

export function assertId(name: string, id: unknown): void {
  if (typeof id !== 'string' || id === '' || HALF_A_SURROGATE_PAIR.test(id)) {
    throw new TypeError(`${name} must be well-formed text that is not empty.`);
  }
}

/** URL parsing folds these two, escaped or not, and the request would go to another route. */
export function assertNoDots(name: string, id: string): void {
  if (id === '.' || id === '..') throw new TypeError(`${name} cannot be "." or "..".`);
}

export function pathSegment(name: string, id: string): string {
  assertId(name, id);
  assertNoDots(name, id);
  return encodeURIComponent(id);
}

export function assertWhole(name: string, value: unknown, least: number): void {
  if (!Number.isSafeInteger(value) || (value as number) < least) {
    throw new TypeError(`${name} must be a whole number, ${least} or more.`);
  }
}

export function isoMoment(name: string, moment: Date): string {
  if (!(moment instanceof Date) || Number.isNaN(moment.getTime()))
    throw new TypeError(`${name} must be a valid Date.`);
  return encodeURIComponent(moment.toISOString());
}

/** Checked here too, so that a fallback never answers what the service would have refused. */
export function validCheck({ customer, feature, quantity }: Check): Check {
  assertId('customer', customer);
  assertId('feature', feature);
  if (quantity !== undefined) assertWhole('quantity', quantity, 0);
  return { customer, feature, quantity };
}

/** Checked here so that the error names the argument, and never quotes it. */
export function headerValue(name: string, value: string): string {
  if (!value) throw new TypeError(`${name} is missing or empty.`);
  if (typeof value !== 'string' || !VISIBLE_ASCII.test(value)) {
    throw new TypeError(`${name} must be ASCII text with no spaces or line breaks.`);
  }
  return value;
}

export function baseUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : null;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new TypeError('url must be an http or https URL with no user name or password.');
  }
  return url.origin + url.pathname.replace(/\/$/, '');
}
