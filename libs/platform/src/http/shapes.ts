import type { SchemaObject } from '@nestjs/swagger';

/** The pieces of the OpenAPI schemas of our replies. */
export const shapes = {
  text: { type: 'string' } as SchemaObject,
  flag: { type: 'boolean' } as SchemaObject,
  whole: { type: 'integer', format: 'int64' } as SchemaObject,
  moment: { type: 'string', format: 'date-time' } as SchemaObject,
  anything: { type: 'object', additionalProperties: true } as SchemaObject,
  orNull: (schema: SchemaObject): SchemaObject => ({ ...schema, nullable: true }),
  listOf: (items: SchemaObject): SchemaObject => ({ type: 'array', items }),
  mapOf: (values: SchemaObject): SchemaObject => ({ type: 'object', additionalProperties: values }),
  pageOf: (item: SchemaObject): SchemaObject =>
    object({ data: shapes.listOf(item), nextCursor: shapes.orNull(shapes.text) }),
};

export function object(properties: Record<string, SchemaObject>): SchemaObject {
  return { type: 'object', properties, required: Object.keys(properties) };
}

export function described(schema: SchemaObject, description: string): SchemaObject {
  return { ...schema, description };
}
