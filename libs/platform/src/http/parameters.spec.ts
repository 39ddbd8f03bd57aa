import 'reflect-metadata';
import { expect, test } from '@jest/globals';
import { IdField, IntegerField, ListField } from './fields.js';
import { validInput } from './parameters.js';

class Line {
  @IdField() plan!: string;
}
class Order {
  @IntegerField({ minimum: 1, optional: true }) quantity?: number;
  @ListField(Line, { maxItems: 2, optional: true }) lines?: Line[];
}

test.each([
  [{ quantity: 0 }, 'quantity', 'This must be a whole number from 1 up, with at most 15 digits.'],
  [{ lines: [{ plan: '' }] }, 'lines.0.plan', 'This must be plain text of 1 to 500 characters.'],
  [{ lines: [1] }, 'lines', 'This must hold only objects.'],
  [{ quantty: 1 }, 'quantty', 'This is not a known field.'],
])('%j is refused with a sentence for %s', async (body, field, message) => {
  await expect(validInput.transform(body, { type: 'body', metatype: Order })).rejects.toMatchObject(
    {
      extensions: { errors: [{ field, message }] },
    },
  );
});
