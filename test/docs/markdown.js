import { readFileSync } from 'node:fs';
import { parsers } from 'prettier/plugins/markdown';

const flatten = (node) => [node, ...(node.children ?? []).flatMap(flatten)];

/** Every node of a page's syntax tree, in the order in which it is written. */
export async function nodesOf(path) {
  return flatten(await parsers.markdown.parse(readFileSync(path, 'utf8'), {}));
}

export function textOf(node) {
  return flatten(node)
    .map(({ value }) => value ?? '')
    .join('');
}
