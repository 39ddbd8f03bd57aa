// Node's module hooks, which let it import the TypeScript sources.
import { existsSync } from 'node:fs';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { transformFileSync } from '@swc/core';

const COMPILER_OPTIONS = {
  swcrc: false,
  sourceMaps: 'inline',
  inlineSourcesContent: false,
  jsc: {
    target: 'es2023',
    parser: { syntax: 'typescript', decorators: true },
    transform: { legacyDecorator: true, decoratorMetadata: true, useDefineForClassFields: false },
  },
};

let mappings, testFolder;

export function initialize({ moduleNameMapper, rootDir }) {
  mappings = moduleNameMapper.map(([pattern, target]) => [new RegExp(pattern), target]);
  testFolder = pathToFileURL(`${rootDir}/test/`).href;
}

function sourceOf(specifier, parent) {
  const mapping = mappings.find(([pattern]) => pattern.test(specifier));
  if (!mapping) return null;
  const target = specifier.replace(...mapping);
  const url = target.startsWith('.') ? new URL(`${target}.ts`, parent) : pathToFileURL(target);
  return existsSync(url) ? url : null;
}

export function resolve(specifier, context, next) {
  const parent = context.parentURL?.includes('.ts') && new URL(context.parentURL);
  const url = parent && sourceOf(specifier, parent);
  if (!url) return next(specifier, context);
  // Each test file gets its own copy of the helpers, so its ids do not depend on which files ran before.
  if (url.href.startsWith(testFolder) && url.pathname.endsWith('.ts')) url.search = parent.search;
  return { url: url.href, shortCircuit: true };
}

export function load(url, context, next) {
  if (!new URL(url).pathname.endsWith('.ts')) return next(url, context);
  const { code } = transformFileSync(fileURLToPath(url), COMPILER_OPTIONS);
  return { format: 'module', source: code, shortCircuit: true };
}
