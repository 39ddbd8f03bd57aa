import { Field, type FieldOptions } from '@ledgerhook/platform';
import { isISO8601, matches } from 'class-validator';

export function OptionalText(description: string): PropertyDecorator {
  const isValid = (value: unknown): boolean => matches(value as string, /^\P{Cc}{1,100}$/u);
  return Field({ type: String }, 'text of 1 to 100 characters', isValid, {
    optional: true,
    description,
  });
}

export function DayField(options: FieldOptions): PropertyDecorator {
  const isValid = (value: unknown): boolean =>
    isISO8601(value, { strict: true }) && /^20\d\d-\d\d-\d\d$/.test(value as string);
  return Field({ type: String, format: 'date' }, 'a date such as 2027-03-31', isValid, options);
}
