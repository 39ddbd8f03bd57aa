import { BadRequestException } from '@nestjs/common';

const QUANTITY = /^\d{1,15}$/;
// A "+" that was not escaped in the URL arrives as a space.
const MOMENT = /^(\d{4}-\d\d-\d\d)(?:T(\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)(Z|[+ -]\d\d:?\d\d))?$/;

export interface LookupQuery {
  at?: Date;
  quantity?: number;
}

export function parseMoment(name: string, text: unknown): Date {
  const [, day, time = '00:00', zone = 'Z'] = (typeof text === 'string' && MOMENT.exec(text)) || [];
  const moment = new Date(`${day}T${time}${zone.replace(' ', '+')}`);
  // Date rolls 30 February over into March.
  if (Number.isNaN(moment.getTime()) || new Date(day!).toISOString().slice(0, 10) !== day) {
    throw new BadRequestException(
      `${name} must be an ISO 8601 time with its zone, such as 2027-01-31T09:00:00Z`,
    );
  }
  return moment;
}

/** By hand: a lookup sits in front of every request, and class-validator would cost more than it. */
export function parseLookupQuery(query: Record<string, unknown>, allowed: string[]): LookupQuery {
  const parsed: LookupQuery = {};
  for (const name in query) {
    const value = query[name];
    // A mistyped `quantity` must not pass for a plain yes.
    if (!allowed.includes(name)) {
      throw new BadRequestException(`Unknown parameter; this route takes ${allowed.join(' and ')}`);
    }
    if (name === 'at') parsed.at = parseMoment(name, value);
    else if (typeof value === 'string' && QUANTITY.test(value)) parsed.quantity = Number(value);
    else throw new BadRequestException('quantity must be a whole number, 0 or more');
  }
  return parsed;
}
