import type { OperatorRole } from '@ledgerhook/settings';

export type CallerRole = OperatorRole | 'application';

/** `viewer` stands for every operator, since each role includes it. `anyone` needs no key. */
export type Audience = CallerRole | 'anyone';

/** The console uses this too, to leave out the buttons that the service would refuse. */
export function isAmong(role: CallerRole, audiences: readonly Audience[]): boolean {
  if (role === 'admin' || audiences.includes(role)) return true;
  return role !== 'application' && audiences.includes('viewer');
}

/** Every operator may read. */
export function audiencesFor(method: string, marked: readonly Audience[]): readonly Audience[] {
  return method === 'GET' || method === 'HEAD' ? [...marked, 'viewer'] : marked;
}

/** Such as "This needs a support or admin key." */
export function whoMay(audiences: readonly Audience[]): string {
  if (audiences.length === 0) return 'This needs an admin key.';
  const roles = [...new Set([...audiences, 'admin'])].join(' or ');
  return `This needs ${/^[aeiou]/.test(roles) ? 'an' : 'a'} ${roles} key.`;
}
