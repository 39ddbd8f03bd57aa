// Each table has one owner: only one lib may name it, in SQL or through its entity. The exceptions
// are libs/schema, which creates and backs up all tables, and libs/reporting, which may read them.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const TABLE_IN_SQL =
  /\b(?:DELETE FROM|FROM|JOIN|INTO|UPDATE|USING|TABLE|table:)\s+['`]?ledgerhook\.(\w+|\$\{)/g;
const ENTITY = /@(?:View)?Entity\(\s*(?:\{\s*name: )?'(\w+)'[^]*?\bclass (\w+)/g;
const IMPORT_FROM_LIB = /import \{([^}]*)\} from '@ledgerhook\//g;
const WRITE =
  /\b(INSERT INTO|UPDATE|DELETE FROM) ledgerhook\.|\.repository\(\w+\)\s*\.(?!find|count|exists)/;
const SQL_FUNCTION = /CREATE (?:OR REPLACE )?FUNCTION ledgerhook\.(\w+)[^]*?\$\$([^]*?)\$\$/g;
// A lib also names the tables of each SQL function that it calls. Those functions may read these
// tables of other libs, since the check must be in the same statement as the write that it guards.
const READ_IN_FUNCTIONS = {
  // That the balance which a spend was decided on is still current.
  'libs/credits': ['customer_access', 'policies'],
  // That no event of the batch is about an erased customer.
  'libs/webhook': ['erased_ids'],
};

const files = ['apps', 'libs']
  .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)))
  .filter((path) => /(?<!\.spec)\.tsx?$/.test(path))
  .map((path) => ({ path, lib: path.split('/', 2).join('/'), text: readFileSync(path, 'utf8') }));

const entities = files.flatMap(({ text }) => [...text.matchAll(ENTITY)]);
const tableOfEntity = new Map(entities.map(([, table, entity]) => [entity, table]));

// Where a later migration replaces a function, the later one counts.
const functions = new Map(
  files
    .toSorted((a, b) => a.path.localeCompare(b.path))
    .flatMap(({ text }) => [...text.matchAll(SQL_FUNCTION)].map(([, name, body]) => [name, body])),
);

function tablesInFunctions({ lib, text }) {
  const isAllowed = ([sql, table]) =>
    /^(FROM|JOIN)/.test(sql) && READ_IN_FUNCTIONS[lib]?.includes(table);
  return [...functions]
    .filter(([name]) => text.includes(`ledgerhook.${name}(`))
    .flatMap(([, body]) => [...body.matchAll(TABLE_IN_SQL)])
    .filter((match) => !isAllowed(match))
    .map(([, table]) => table);
}

function tablesIn(text) {
  const imported = [...text.matchAll(IMPORT_FROM_LIB)].flatMap(([, names]) => names.split(','));
  return [
    ...[...text.matchAll(TABLE_IN_SQL), ...text.matchAll(ENTITY)].map(([, table]) => table),
    ...imported.flatMap((name) => tableOfEntity.get(name.trim()) ?? []),
  ];
}

const problems = [];
const users = new Map();
for (const file of files) {
  if (file.lib === 'libs/reporting') {
    if (WRITE.test(file.text)) problems.push(`${file.path} writes, but reporting only reads.`);
  } else if (!/^libs\/schema\/src\/(migrations|backup)\//.test(file.path)) {
    for (const table of new Set([...tablesIn(file.text), ...tablesInFunctions(file)])) {
      if (table === '${' || file.lib.startsWith('apps/'))
        problems.push(`${file.path} names a table that no lib can be said to own: ${table}`);
      else users.set(table, [...(users.get(table) ?? []), file]);
    }
  }
}
for (const [table, using] of users) {
  if (using.some(({ lib }) => lib !== using[0].lib))
    problems.push(`Several libs name ${table}: ${using.map(({ path }) => path).join(', ')}`);
}

console.log(problems.join('\n') || `Each of ${users.size} tables has one owner.`);
process.exitCode = problems.length > 0 ? 1 : 0;
