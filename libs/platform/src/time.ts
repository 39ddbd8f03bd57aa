export const MINUTE_SECONDS = 60;
export const HOUR_SECONDS = 3600;
export const DAY_SECONDS = 86_400;

export function isoFromSeconds(seconds: number): string {
  return new Date(seconds * 1000).toISOString();
}

/** Both null and infinity stand for "no such moment". */
export function isoOrNull(seconds: number | null): string | null {
  return seconds === null || !Number.isFinite(seconds) ? null : isoFromSeconds(seconds);
}

/** Doubles from `firstMs` up to `mostMs`; `jitter`, from 0 to 1, takes up to half of it away. */
export function backoffMs(
  failures: number,
  firstMs: number,
  mostMs: number,
  jitter: number,
): number {
  return Math.round(Math.min(mostMs, firstMs * 2 ** (failures - 1)) * (1 - jitter / 2));
}

export function secondsFromIso(iso: string): number {
  return Math.floor(Date.parse(iso) / 1000);
}

/** Such as "2027-03-01 09:30 UTC". */
export function minuteText(time: Date | string): string {
  return `${new Date(time).toISOString().slice(0, 16).replace('T', ' ')} UTC`;
}
