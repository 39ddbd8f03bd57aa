import { BadRequestException } from '@nestjs/common';
import type { SchemaObject } from '@nestjs/swagger';
import { z } from 'zod';
import { storable } from '../text.js';
import { ID_LENGTH_MAX } from './parameters.js';

const isStorable = (text: string): boolean => storable(text) === text;

export const fields = {
  id: z.string().min(1).max(ID_LENGTH_MAX).refine(isStorable, 'Must be plain text'),
  text: z.string().max(2000).refine(isStorable, 'Must be plain text'),
  note: z.string().trim().min(1).max(2000).refine(isStorable, 'Must be plain text'),
  moment: z.iso.datetime({ offset: true, error: 'Must be an ISO 8601 time with its zone' }),
};

/** One description of a request's body gives both its check and its OpenAPI schema. */
export function bodyOf<Shape extends z.ZodRawShape>(
  shape: Shape,
): { schema: SchemaObject; read: (body: unknown) => z.output<z.ZodObject<Shape, z.core.$strict>> } {
  const body = z.strictObject(shape);
  return {
    schema: z.toJSONSchema(body, { target: 'openapi-3.0', io: 'input' }) as SchemaObject,
    read(value) {
      const result = body.safeParse(value);
      if (result.success) return result.data;
      const { path, message } = result.error.issues[0]!;
      throw new BadRequestException(
        `${z.core.toDotPath(path) || 'The body'}: ${message.slice(0, 200)}`,
      );
    },
  };
}
