import { createRequire } from 'node:module';
import type { INestApplication } from '@nestjs/common';
import {
  DocumentBuilder,
  SwaggerModule,
  type OpenAPIObject,
  type OperationObject,
  type SchemaObject,
} from '@nestjs/swagger';
import { packageFile } from './package-file.js';
import { VERSION } from './version.js';

/** The build writes this from the return types of the handlers. */
interface ReplySchemas {
  /** By operation id. */
  replies: Record<string, SchemaObject>;
  schemas: Record<string, SchemaObject>;
}

function documentOf(app: INestApplication): OpenAPIObject {
  const description = new DocumentBuilder()
    .setTitle('Ledgerhook')
    .setDescription('What may this customer use? Errors are RFC 9457 problem documents.')
    .setVersion(VERSION)
    .addBearerAuth({ type: 'http', bearerFormat: 'API key' })
    .build();
  const document = SwaggerModule.createDocument(app, description);
  const { replies, schemas } = createRequire(import.meta.url)('#reply-schemas') as ReplySchemas;
  document.components!.schemas = { ...document.components!.schemas, ...schemas };
  const operations = Object.values(document.paths).flatMap(
    (path) => Object.values(path) as OperationObject[],
  );
  for (const { operationId = '', responses } of operations) {
    const schema = replies[operationId];
    if (!schema) continue;
    const successes = Object.keys(responses).filter((status) => status.startsWith('2'));
    for (const status of successes.length > 0 ? successes : ['200']) {
      const content = { 'application/json': { schema } };
      responses[status] = { description: '', ...responses[status], content };
    }
  }
  return document;
}

export function serveOpenApi(app: INestApplication): void {
  SwaggerModule.setup('docs', app, () => documentOf(app), {
    customSiteTitle: 'Ledgerhook API',
    customSwaggerUiPath: packageFile('dist/bundle/swagger-ui'),
    swaggerOptions: { validatorUrl: null },
  });
}
