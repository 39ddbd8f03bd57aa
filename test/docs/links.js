import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { nodesOf, textOf } from './markdown.js';

/** The anchors that GitHub gives to a page's headings. */
async function anchorsOf(page) {
  const anchors = new Set();
  for (const heading of (await nodesOf(page)).filter(({ type }) => type === 'heading')) {
    const slug = textOf(heading)
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-');
    let anchor = slug;
    for (let repeat = 1; anchors.has(anchor); repeat++) anchor = `${slug}-${repeat}`;
    anchors.add(anchor);
  }
  return anchors;
}

/** Follows the relative links of the pages, and the paths of pages that other files name. */
export async function checkLinks(tally, files) {
  const anchors = new Map();
  const check = (where, path, anchor) =>
    tally.check(where, async () => {
      assert.ok(existsSync(path), `There is no ${path}.`);
      if (!anchor) return;
      if (!anchors.has(path)) anchors.set(path, await anchorsOf(path));
      assert.ok(anchors.get(path).has(anchor), `${path} has no heading for #${anchor}.`);
    });

  for (const file of files.filter((name) => name.endsWith('.md'))) {
    for (const { url, position } of await nodesOf(file)) {
      if (url === undefined || /^[a-z]+:/.test(url)) continue;
      const [path, anchor] = url.split('#');
      await check(
        `${file}:${position.start.line}`,
        path ? join(dirname(file), path) : file,
        anchor,
      );
    }
  }
  for (const file of files.filter((name) => /\.(tsx?|js|ya?ml|example)$/.test(name))) {
    const named = readFileSync(file, 'utf8').matchAll(/\b(docs\/[\w/-]+\.md)(?:#([\w-]+))?/g);
    for (const [, path, anchor] of named) await check(file, path, anchor);
  }
}
