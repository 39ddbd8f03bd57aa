import { applyDecorators } from '@nestjs/common';
import { ApiProperty, type ApiPropertyOptions } from '@nestjs/swagger';
import { Transform, Type } from 'class-transformer';
import {
  ArrayMaxSize,
  IsArray,
  IsObject,
  ValidateBy,
  ValidateIf,
  ValidateNested,
  isISO8601,
} from 'class-validator';
import { storable } from '../text.js';
import { ID_LENGTH_MAX } from './parameters.js';

// Each decorator here both checks a field of a request and describes it in OpenAPI.

const TEXT_LENGTH_MAX = 2000;
const TIME_WITH_ZONE = /^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/;

export interface FieldOptions {
  optional?: boolean;
  nullable?: boolean;
  description?: string;
}

function described(
  schema: ApiPropertyOptions,
  { optional = false, nullable = false, description }: FieldOptions,
): PropertyDecorator {
  return applyDecorators(
    ApiProperty({
      ...schema,
      required: !optional,
      ...(nullable && { nullable }),
      ...(description && { description }),
    } as ApiPropertyOptions),
    ValidateIf((_, value) => !(optional && value === undefined) && !(nullable && value === null)),
  );
}

/** `rule` completes the sentence "FIELD must be ...". */
export function Field(
  schema: ApiPropertyOptions,
  rule: string,
  validate: (value: unknown) => boolean,
  options: FieldOptions = {},
): PropertyDecorator {
  const defaultMessage = (): string => `$property must be ${rule}`;
  return applyDecorators(
    described(schema, options),
    ValidateBy({ name: 'field', validator: { validate, defaultMessage } }),
  );
}

export function TextField({
  minLength = 0,
  maxLength = TEXT_LENGTH_MAX,
  ...options
}: FieldOptions & { minLength?: number; maxLength?: number } = {}): PropertyDecorator {
  return Field(
    { type: String, minLength, maxLength },
    `plain text of ${minLength} to ${maxLength} characters`,
    (value) =>
      typeof value === 'string' &&
      value.length >= minLength &&
      value.length <= maxLength &&
      storable(value) === value,
    options,
  );
}

export function IdField(options?: FieldOptions): PropertyDecorator {
  return TextField({ ...options, minLength: 1, maxLength: ID_LENGTH_MAX });
}

/** An operator's reason. Spaces around it are dropped, and it may not be empty. */
export function NoteField(options?: FieldOptions): PropertyDecorator {
  return applyDecorators(
    Transform(({ value }): unknown => (typeof value === 'string' ? value.trim() : value)),
    TextField({ ...options, minLength: 1 }),
  );
}

export function TimeField(options?: FieldOptions): PropertyDecorator {
  return Field(
    { type: String, format: 'date-time' },
    'an ISO 8601 time with its zone, such as 2027-01-31T12:00:00Z',
    (value) => isISO8601(value, { strict: true }) && TIME_WITH_ZONE.test(value as string),
    options,
  );
}

function wholeNumberRule(minimum: number, maximum: number): string {
  if (maximum < Number.MAX_SAFE_INTEGER) return `a whole number from ${minimum} to ${maximum}`;
  const range = minimum > Number.MIN_SAFE_INTEGER ? ` from ${minimum} up,` : '';
  return `a whole number${range} with at most 15 digits`;
}

/** With `inQuery`, the digits of a query parameter become a number. A body must hold a number. */
export function IntegerField({
  minimum = 0,
  maximum = Number.MAX_SAFE_INTEGER,
  inQuery = false,
  ...options
}: FieldOptions & {
  minimum?: number;
  maximum?: number;
  inQuery?: boolean;
} = {}): PropertyDecorator {
  return applyDecorators(
    Transform(({ value }): unknown =>
      inQuery && typeof value === 'string' && /^-?\d+$/.test(value) ? Number(value) : value,
    ),
    Field(
      { type: 'integer', format: 'int64', minimum, maximum },
      wholeNumberRule(minimum, maximum),
      (value) =>
        Number.isSafeInteger(value) && Number(value) >= minimum && Number(value) <= maximum,
      options,
    ),
  );
}

export function BooleanField(options?: FieldOptions): PropertyDecorator {
  return Field({ type: Boolean }, 'true or false', (value) => typeof value === 'boolean', options);
}

/** An optional query parameter that is `true` or `false`. */
export function FlagField(description: string): PropertyDecorator {
  return applyDecorators(
    Transform(({ value }): unknown =>
      value === 'true' || value === 'false' ? value === 'true' : value,
    ),
    BooleanField({ optional: true, description }),
  );
}

export class DryRunQuery {
  @FlagField('Gives the same reply, and changes nothing.') dryRun = false;
}

export function ChoiceField(choices: readonly string[], options?: FieldOptions): PropertyDecorator {
  return Field(
    { type: String, enum: [...choices] },
    `one of ${choices.join(', ')}`,
    (value) => choices.includes(value as string),
    options,
  );
}

/** A list of objects, each checked as an `item`. */
export function ListField(
  item: new () => object,
  { maxItems, ...options }: FieldOptions & { maxItems: number },
): PropertyDecorator {
  return applyDecorators(
    described({ type: [item], maxItems }, options),
    IsArray({ message: '$property must be a list' }),
    ArrayMaxSize(maxItems, { message: `$property may have at most ${maxItems} entries` }),
    IsObject({ each: true, message: '$property must hold only objects' }),
    ValidateNested(),
    Type(() => item),
  );
}
