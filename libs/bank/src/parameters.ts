import { applyDecorators } from '@nestjs/common';
import { ApiPropertyOptional } from '@nestjs/swagger';
import { IsIn, IsISO8601, IsOptional, Matches } from 'class-validator';

export function OptionalText(description: string): PropertyDecorator {
  return applyDecorators(
    ApiPropertyOptional({ type: String, description }),
    IsOptional(),
    Matches(/^\P{Cc}{1,100}$/u, { message: '$property must be text of 1 to 100 characters' }),
  );
}

export function OptionalChoice(choices: readonly string[]): PropertyDecorator {
  return applyDecorators(ApiPropertyOptional({ enum: [...choices] }), IsOptional(), IsIn(choices));
}

export function IsDay({ optional = false } = {}): PropertyDecorator {
  const message = '$property must be a date such as 2027-03-31';
  return applyDecorators(
    ...(optional ? [IsOptional()] : []),
    Matches(/^20\d\d-\d\d-\d\d$/, { message }),
    IsISO8601({ strict: true }, { message }),
  );
}
