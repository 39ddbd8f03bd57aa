import type { Requirement } from '../refusal.js';

const REQUIREMENTS = 'ledgerhook:requirements';

/** Avoids `Reflector`, because the application's own copy of NestJS cannot inject our copy's. */
export function requirementsOf(classOrHandler: object): Requirement[] {
  return (Reflect.getMetadata(REQUIREMENTS, classOrHandler) as Requirement[] | undefined) ?? [];
}

export function addRequirement(classOrHandler: object, requirement: Requirement): void {
  const requirements = new Set([requirement, ...requirementsOf(classOrHandler)]);
  Reflect.defineMetadata(REQUIREMENTS, [...requirements], classOrHandler);
}
