export function requireStatus<Status extends string>(
  object: { id: string; status: Status },
  ...allowed: NoInfer<Status>[]
): void {
  if (!allowed.includes(object.status)) {
    throw new Error(`${object.id} is ${object.status}, and must be ${allowed.join(' or ')}`);
  }
}

export function requireInteger(name: string, value: number, least: number): void {
  if (!Number.isSafeInteger(value) || value < least) {
    throw new RangeError(`${name} must be a whole number of at least ${least}, not ${value}`);
  }
}
