import assert from 'node:assert/strict';
import Ajv from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';

/** A reply may gain fields, so the document leaves its objects open. Here, a field that it lacks is a fault. */
function closed(value) {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(closed);
  const copy = Object.fromEntries(Object.entries(value).map(([key, one]) => [key, closed(one)]));
  const isObject = [value.type].flat().includes('object') && value.properties;
  return isObject ? { additionalProperties: false, ...copy } : copy;
}

/** Compares what the service really sent with its OpenAPI document. */
export function conformanceTo(document) {
  const ajv = addFormats(new Ajv({ strict: false }));
  ajv.addSchema({ components: closed(document.components) }, 'document');
  const validators = new Map();
  const assertValid = (schema, value, what) => {
    const key = JSON.stringify(closed(schema)).replaceAll('"#/', '"document#/');
    if (!validators.has(key)) validators.set(key, ajv.compile(JSON.parse(key)));
    const validate = validators.get(key);
    if (validate(value)) return;
    assert.fail(
      `${what}: ${ajv.errorsText(validate.errors)} ${JSON.stringify(validate.errors[0].params)}`,
    );
  };

  // `/events/types` is tried before `/events/{eventId}`.
  const routes = Object.entries(document.paths)
    .sort(([a], [b]) => a.split('{').length - b.split('{').length)
    .flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, operation]) => ({
        pattern: new RegExp(
          `^${method.toUpperCase()} ${path.replaceAll(/{\w+}/g, '[^/?]*')}(\\?|$)`,
        ),
        operation,
      })),
    );

  return {
    operations: routes.map(({ operation }) => operation),
    /** Gives the id of the operation, or nothing where the document has no such route. */
    reply({ method, path, status, type, text }) {
      const route = routes.find(({ pattern }) => pattern.test(`${method} ${path}`));
      if (!route) return undefined;
      const { operationId, responses } = route.operation;
      const what = `The ${status} of ${operationId}`;
      assert.ok(responses[status], `${what} is not described.`);
      const { content } = responses[status];
      if (!content) {
        assert.equal(text, '', `${what} has a body that is not described.`);
        return operationId;
      }
      const media = type?.split(';')[0];
      assert.ok(content[media], `${what} is not described as ${media}.`);
      assertValid(content[media].schema, media.endsWith('json') ? JSON.parse(text) : text, what);
      return operationId;
    },
    message({ headers, body }) {
      const { parameters, requestBody } = document.webhooks[body.type].post;
      for (const { $ref } of parameters) {
        const { name } = document.components.parameters[$ref.split('/').at(-1)];
        assert.ok(headers[name], `${body.type} lacks the header ${name}.`);
      }
      assertValid(requestBody.content[headers['content-type']].schema, body, body.type);
    },
  };
}
