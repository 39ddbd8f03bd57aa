// A reply is declared once, as the return type of its handler, and a message in the client's
// `MessageData`. This step of the build turns those types into the schemas of the OpenAPI document.
// A handler that serializes its own reply returns `Json<Answer>`.
// A number is an integer, unless its doc comment says `@fractional`.
import { writeFileSync } from 'node:fs';
import ts from 'typescript';

const OUTPUT = 'dist/apps/ledgerhook/src/reply-schemas.json';
const NAME_OF_A_TIME = /^at$|At$|Until$/;
const { TypeFlags: Is } = ts;

const config = ts.getParsedCommandLineOfConfigFile('tsconfig.build.json', {}, ts.sys);
const files = config.fileNames.filter((name) => name.endsWith('.controller.ts'));
const program = ts.createProgram(files, config.options);
const checker = program.getTypeChecker();

const schemas = {};
const names = new Map();

const isFromPackage = (type) =>
  type.symbol?.declarations?.some((node) => node.getSourceFile().fileName.includes('node_modules'));
const isFile = (type) => type.symbol?.name === 'StreamableFile';
// A handler that has sent a refusal itself returns Fastify's reply object.
const isRefusal = (type) => type.symbol?.name === 'FastifyReply';
const isSent = (type) =>
  !(type.flags & (Is.Undefined | Is.Void | Is.Never)) && !isFile(type) && !isRefusal(type);

const descriptionOf = (symbol) =>
  ts.displayPartsToString(symbol.getDocumentationComment(checker)).replaceAll('\n', ' ');
const described = (schema, symbol) =>
  descriptionOf(symbol) ? { ...schema, description: descriptionOf(symbol) } : schema;
const reference = (name) => ({ $ref: `#/components/schemas/${name}` });

function exportsOf(file) {
  const module = checker.getSymbolAtLocation(program.getSourceFile(file));
  const symbols = checker.getExportsOfModule(module);
  return new Map(symbols.map((symbol) => [symbol.name, checker.getDeclaredTypeOfSymbol(symbol)]));
}

const client = exportsOf('libs/client/src/index.ts');
// The compiler forgets the name of `Reason` in `Reason | null`, so an enum is known by its values.
const valuesOf = (members) =>
  members
    .map(({ value }) => value)
    .sort()
    .join();
const enums = new Map(
  [...client]
    .filter(([, type]) => type.isUnion() && type.types.every((one) => one.isStringLiteral()))
    .map(([name, type]) => [valuesOf(type.types), name]),
);

/** Our own types keep their names, and `Page<Alert>` becomes `AlertPage`. */
function nameOf(type) {
  if (type.aliasSymbol && !type.aliasTypeArguments) return type.aliasSymbol.name;
  const isNamed = type.symbol?.flags & (ts.SymbolFlags.Interface | ts.SymbolFlags.Class);
  if (!isNamed || isFromPackage(type)) return undefined;
  const parts = [...(type.resolvedTypeArguments ?? []).map(nameOf), type.symbol.name];
  return parts.every(Boolean) ? parts.join('') : undefined;
}

/** Where two libs use one name, the second gets its lib's name in front: `WebhookAttempt`. */
function referenceTo(type, ownName) {
  if (!names.has(type)) {
    const lib = /libs\/(\w+)/.exec(
      (type.aliasSymbol ?? type.symbol).declarations[0].getSourceFile().fileName,
    )[1];
    const name = ownName in schemas ? lib[0].toUpperCase() + lib.slice(1) + ownName : ownName;
    if (name in schemas) throw new Error(`Two types in replies are named ${name}. Rename one.`);
    names.set(type, name);
    schemas[name] = {};
    Object.assign(schemas[name], described(objectSchema(type), type.aliasSymbol ?? type.symbol));
  }
  return reference(names.get(type));
}

function objectSchema(type) {
  const fields = type.getProperties();
  const properties = fields.map((field) => [
    field.name,
    described(schemaOf(checker.getTypeOfSymbol(field), field), field),
  ]);
  const required = fields.filter(({ flags }) => !(flags & ts.SymbolFlags.Optional));
  const values = type.getStringIndexType();
  return {
    type: 'object',
    ...(fields.length > 0 && { properties: Object.fromEntries(properties) }),
    ...(required.length > 0 && { required: required.map(({ name }) => name) }),
    ...((values || fields.length === 0) && {
      additionalProperties: values ? schemaOf(values) : true,
    }),
  };
}

function enumSchema(members) {
  const schema = { type: 'string', enum: members.map(({ value }) => value) };
  const name = enums.get(valuesOf(members));
  if (!name) return schema;
  schemas[name] = schema;
  return reference(name);
}

function unionSchema(members, field) {
  const words = members.filter((member) => member.isStringLiteral());
  const others = members.filter((member) => !member.isStringLiteral());
  const all = [
    ...(words.length > 0 ? [enumSchema(words)] : []),
    ...others.map((member) => schemaOf(member, field)),
  ];
  const distinct = [...new Map(all.map((schema) => [JSON.stringify(schema), schema])).values()];
  const present = distinct.filter(({ type }) => type !== 'null');
  if (distinct.length === 1) return distinct[0];
  if (present.length === 1 && present[0].type && !present[0].enum)
    return { ...present[0], type: [present[0].type, 'null'] };
  return { anyOf: [...present, ...distinct.filter(({ type }) => type === 'null')] };
}

function schemaOf(type, field) {
  if (type.isUnion()) return unionSchema(type.types.filter(isSent), field);
  if (type.isStringLiteral()) return enumSchema([type]);
  if (type.flags & Is.StringLike)
    return { type: 'string', ...(NAME_OF_A_TIME.test(field?.name) && { format: 'date-time' }) };
  // Given no format, generators for Go and Java choose 32 bits, too few for an amount or a version.
  if (type.flags & Is.NumberLike) {
    return field?.getJsDocTags().some(({ name }) => name === 'fractional')
      ? { type: 'number', format: 'double' }
      : { type: 'integer', format: 'int64' };
  }
  if (type.flags & Is.BooleanLike) return { type: 'boolean' };
  if (type.flags & Is.Null) return { type: 'null' };
  if (type.flags & (Is.Any | Is.Unknown | Is.Undefined)) return {};
  if (type.symbol?.name === 'Date') return { type: 'string', format: 'date-time' };
  if (checker.isArrayLikeType(type))
    return { type: 'array', items: schemaOf(type.getNumberIndexType()) };
  const name = nameOf(type);
  return name ? referenceTo(type, name) : objectSchema(type);
}

function replyTypeOf(method) {
  const type = checker.getSignatureFromDeclaration(method).getReturnType();
  if (type.aliasSymbol?.name === 'Json') return type.aliasTypeArguments[0];
  return checker.getAwaitedType(type);
}

/** By media type. */
function contentOf(type) {
  if (!isSent(type)) return undefined;
  return {
    [type.flags & Is.String ? 'text/plain' : 'application/json']: { schema: schemaOf(type) },
    ...(type.isUnion() &&
      type.types.some(isFile) && { 'text/csv': { schema: { type: 'string' } } }),
  };
}

/** `invoice.paid` is an `InvoicePaidMessage`. */
function messageOf(field) {
  const name = `.${field.name}.message`.replaceAll(/[._](\w)/g, (_, first) => first.toUpperCase());
  schemas[name] = {
    type: 'object',
    properties: {
      type: { type: 'string', enum: [field.name] },
      timestamp: { type: 'string', format: 'date-time' },
      data: objectSchema(checker.getTypeOfSymbol(field)),
    },
    required: ['type', 'timestamp', 'data'],
  };
  return { type: field.name, name, summary: descriptionOf(field) };
}

schemaOf(exportsOf('libs/platform/src/http/problem.filter.ts').get('Problem'));
const messages = client.get('MessageData').getProperties().map(messageOf);
const replies = {};
const methods = files
  .flatMap((name) => program.getSourceFile(name).statements.filter(ts.isClassDeclaration))
  .flatMap((controller) => controller.members.filter(ts.isMethodDeclaration));
for (const method of methods) {
  const decorators = (ts.getDecorators(method) ?? []).map((node) => node.getText()).join('\n');
  const id = /^@Operation\(\s*'(\w+)'/m.exec(decorators)?.[1];
  if (!id) continue;
  if (id in replies) throw new Error(`Two operations are named ${id}. Rename one.`);
  const status =
    /^@HttpCode\((\d+)/m.exec(decorators)?.[1] ?? (/^@Post\(/m.test(decorators) ? '201' : '200');
  replies[id] = { status, content: contentOf(replyTypeOf(method)) };
}
writeFileSync(OUTPUT, JSON.stringify({ replies, messages, schemas }));
