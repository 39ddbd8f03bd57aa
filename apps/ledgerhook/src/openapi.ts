import { createRequire } from 'node:module';
import type { INestApplication } from '@nestjs/common';
import {
  DocumentBuilder,
  SwaggerModule,
  type ContentObject,
  type OpenAPIObject,
  type OperationObject,
  type ParameterObject,
  type PathItemObject,
  type ReferenceObject,
  type RequestBodyObject,
  type ResponseObject,
  type SchemaObject,
} from '@nestjs/swagger';
import { audiencesFor, whoMay, type Audience } from '@ledgerhook/auth';
import { packageFile } from './package-file.js';
import { VERSION } from './version.js';

interface Success {
  status: string;
  content?: ContentObject;
}

/** The build writes this from the return types of the handlers, and the types of the messages. */
interface ReplySchemas {
  /** By operation id. */
  replies: Record<string, Success>;
  messages: { type: string; name: string; summary: string }[];
  schemas: Record<string, SchemaObject>;
}

const TAGS = {
  Entitlements: 'For your application: what a customer may use.',
  Plans: 'For your application: pricing pages, billing pages and trials.',
  Credits: 'For your application: balances, spending and reservations.',
  Checkouts: 'For your application: the page after a checkout.',
  OpenFeature: 'For your application: the same answers, by OpenFeature’s remote protocol.',
  Messages: 'What Ledgerhook posts to the policy’s destinations, signed as Standard Webhooks.',
  Stripe: 'What Stripe posts to Ledgerhook.',
  Customers: 'For operators: look into a customer, and grant, link or suspend.',
  Ledger: 'For operators: what is behind a balance, and adjustments.',
  Events: 'For operators: Stripe’s events, and the objects that they describe.',
  Deliveries: 'For operators: the messages that were sent, or wait to be.',
  Reconciliation: 'For operators: the import, and comparisons with Stripe.',
  Money: 'For operators: payouts, bank statements and reports.',
  'Actions at Stripe': 'For operators: cancelling and refunding.',
  Policy: 'For operators: the policy in force.',
  Operations: 'For operators: status, alerts, search, the audit log and personal data.',
  Health: 'For probes and Prometheus.',
};

const SIGNATURE_HEADERS = {
  'webhook-id': 'The same on every retry. Drop a message whose id you have handled.',
  'webhook-timestamp': 'When this attempt was made, in Unix seconds.',
  'webhook-signature':
    '`v1,` and the base64 HMAC-SHA-256 of `ID.TIMESTAMP.BODY`. While a secret is rotated there are several, with spaces between.',
};

const RESPONSE_HEADERS = {
  'X-Request-Id': { description: 'Finds the request in the log.', schema: { type: 'string' } },
  'Retry-After': { description: 'In seconds.', schema: { type: 'integer' } },
} as const;

const ref = (kind: string, name: string): ReferenceObject => ({
  $ref: `#/components/${kind}/${name}`,
});

function errorResponse(status: string, own: ResponseObject): ResponseObject {
  const headers = ['X-Request-Id', ...(['429', '503'].includes(status) ? ['Retry-After'] : [])];
  return {
    content: { 'application/problem+json': { schema: ref('schemas', 'Problem') } },
    headers: Object.fromEntries(headers.map((name) => [name, ref('headers', name)])),
    ...own,
  };
}

/** The errors that come from the key check, the parser and the database, and not from one route. */
function sharedErrors(
  method: string,
  { parameters = [] }: OperationObject,
  audiences: readonly Audience[],
): Record<string, string> {
  const needsKey = !audiences.includes('anyone');
  const takesEveryKey = audiences.includes('application') && audiences.includes('viewer');
  const hasIdInPath = (parameters as ParameterObject[]).some((one) => one.in === 'path');
  const roles = audiences.includes('viewer') ? 'This needs an operator’s key.' : whoMay(audiences);
  return {
    ...((method !== 'GET' || parameters.length > 0) && { 400: 'The request is not valid.' }),
    ...(needsKey && { 401: 'The key is missing or wrong.' }),
    ...(needsKey && !takesEveryKey && { 403: roles }),
    ...(method !== 'GET' && { 413: 'The body is over 2 MiB.' }),
    ...(hasIdInPath && { 414: 'An id in the path is far too long.' }),
    500: 'A fault in the service. Its log has the cause.',
    ...(needsKey && { 503: 'The service is busy, or cannot reach what it needs. Try again.' }),
  };
}

function complete(method: string, operation: OperationObject, success?: Success): void {
  // `OpenTo` leaves its roles here. In the document they would read as OAuth scopes.
  const marked = (operation.security ?? []).flatMap(({ bearer }) => bearer as Audience[]);
  const audiences = audiencesFor(method, marked);
  operation.security = audiences.includes('anyone') ? [] : [{ bearer: [] }];

  const responses = operation.responses as Record<string, ResponseObject>;
  if (success && !Object.keys(responses).some((status) => status.startsWith('2')))
    responses[success.status] = { description: '' };
  for (const [status, description] of Object.entries(sharedErrors(method, operation, audiences)))
    responses[status] = {
      ...responses[status],
      description: responses[status]?.description || description,
    };
  for (const [status, response] of Object.entries(responses)) {
    if (Number(status) >= 400) responses[status] = errorResponse(status, response);
    else response.description ||= 'Success.';
    if (status === '200' || status === '201') response.content = success?.content;
  }
}

function webhookOf({ name, summary }: ReplySchemas['messages'][number]): PathItemObject {
  return {
    post: {
      operationId: `on${name}`,
      summary,
      tags: ['Messages'],
      security: [],
      parameters: Object.keys(SIGNATURE_HEADERS).map((header) => ref('parameters', header)),
      requestBody: {
        required: true,
        content: { 'application/json': { schema: ref('schemas', name) } },
      },
      responses: {
        '2XX': { description: 'Delivered. Any other answer, or none in 15 s, is tried again.' },
      },
    },
  };
}

function documentOf(app: INestApplication): OpenAPIObject {
  const builder = new DocumentBuilder()
    .setOpenAPIVersion('3.1.0')
    .setTitle('Ledgerhook')
    .setDescription(
      'What may this customer use? Times are ISO 8601 in UTC, and money is an integer of minor units. ' +
        'A customer is named by its Stripe id or by your own.',
    )
    .setVersion(VERSION)
    .addBearerAuth({
      type: 'http',
      bearerFormat: 'API key',
      description: '`APP_API_KEY`, or an operator’s key. Each route’s 403 says which it needs.',
    });
  for (const [name, description] of Object.entries(TAGS)) builder.addTag(name, description);
  const document = SwaggerModule.createDocument(app, builder.build());
  const { replies, messages, schemas } = createRequire(import.meta.url)(
    '#reply-schemas',
  ) as ReplySchemas;

  const components = document.components!;
  const requests = components.schemas as Record<string, SchemaObject>;
  for (const [url, path] of Object.entries(document.paths)) {
    for (const [method, operation] of Object.entries(path) as [string, OperationObject][]) {
      complete(method.toUpperCase(), operation, replies[operation.operationId!]);
      // Many generators make these a function's arguments, in this order.
      const place = ({ name }: ParameterObject): number => `${url}{${name}}`.indexOf(`{${name}}`);
      (operation.parameters as ParameterObject[]).sort((a, b) => place(a) - place(b));
      const body = operation.requestBody as RequestBodyObject | undefined;
      const { $ref } = (body?.content['application/json']?.schema ?? {}) as ReferenceObject;
      if (body && $ref) body.required = Boolean(requests[$ref.split('/').at(-1)!]?.required);
    }
  }

  const byType = messages.map(({ type, name }) => [type, ref('schemas', name).$ref] as const);
  components.schemas = {
    ...requests,
    ...schemas,
    Message: {
      oneOf: byType.map(([, $ref]) => ({ $ref })),
      discriminator: { propertyName: 'type', mapping: Object.fromEntries(byType) },
    },
  };
  components.headers = RESPONSE_HEADERS;
  components.parameters = Object.fromEntries(
    Object.entries(SIGNATURE_HEADERS).map(([name, description]): [string, ParameterObject] => [
      name,
      { name, description, in: 'header', required: true, schema: { type: 'string' } },
    ]),
  );
  document.webhooks = Object.fromEntries(messages.map((one) => [one.type, webhookOf(one)]));
  return document;
}

export function serveOpenApi(app: INestApplication): void {
  SwaggerModule.setup('docs', app, () => documentOf(app), {
    customSiteTitle: 'Ledgerhook API',
    customSwaggerUiPath: packageFile('dist/bundle/swagger-ui'),
    swaggerOptions: { validatorUrl: null },
  });
}
