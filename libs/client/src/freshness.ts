/** How far an answer may be behind the database, in the service's memory or in a client's. */
export const BEHIND_MS_MAX = 2000;

/** Asks for an answer that holds everything that was committed before `moment`. */
export function freshSince(moment: number): Record<string, string> {
  const ageMs = Math.floor(performance.now() - moment);
  return ageMs < BEHIND_MS_MAX ? { 'ledgerhook-max-age-ms': String(ageMs) } : {};
}
