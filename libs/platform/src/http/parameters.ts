import { BadRequestException, ValidationPipe, type PipeTransform } from '@nestjs/common';
import type { ValidationError } from 'class-validator';
import { InvalidFields, type BrokenRule } from './refusals.js';

/** The longest id that an application may choose. */
export const ID_LENGTH_MAX = 500;
const PROBLEMS_SHOWN = 5;

function brokenRulesOf(errors: ValidationError[], path = ''): BrokenRule[] {
  return errors.flatMap(({ property, constraints = {}, children = [] }) => [
    ...Object.entries(constraints).map(([name, message]) => ({
      field: path + property.slice(0, 100),
      rule:
        name === 'whitelistValidation'
          ? 'is not a known field'
          : message.replace(`${property} `, ''),
    })),
    ...brokenRulesOf(children, `${path}${property}.`),
  ]);
}

// An unknown parameter is refused. If `?quantty=50` were ignored, a lookup would answer for 1.
export const validInput = new ValidationPipe({
  transform: true,
  whitelist: true,
  forbidNonWhitelisted: true,
  stopAtFirstError: true,
  exceptionFactory: (errors) =>
    new InvalidFields(...brokenRulesOf(errors).slice(0, PROBLEMS_SHOWN)),
});

export function checkedId(id: string, name: string | undefined): string {
  if (id === '' || id.length > ID_LENGTH_MAX || id.includes('\0')) {
    throw new BadRequestException(`${name} must be text of 1 to ${ID_LENGTH_MAX} characters`);
  }
  return id;
}

export const validId: PipeTransform<string, string> = {
  transform: (id, { data }) => checkedId(id, data),
};

export function validIdempotencyKey(header: string | undefined): string {
  if (!header || header.length > 255) {
    throw new BadRequestException('Send an Idempotency-Key header of 1 to 255 characters.');
  }
  return header;
}
