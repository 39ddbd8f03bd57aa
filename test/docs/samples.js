import assert from 'node:assert/strict';
import { basename } from 'node:path';
import { until } from '../support/standalone.js';
import { nodesOf } from './markdown.js';

/** The code blocks and `<!-- setup -->` comments of a page, each with the output shown for it. */
export async function blocksOf(page) {
  const blocks = [];
  for (const { type, lang, meta, value, position } of await nodesOf(page)) {
    const where = `${page}:${position.start.line}`;
    const setup = type === 'html' && /^<!-- setup\s(.*)-->$/s.exec(value);
    if (setup) blocks.push({ where, lang: 'sh', text: setup[1] });
    if (type !== 'code') continue;

    const words = [...(meta ?? '').matchAll(/(\w+)(?:="([^"]*)"|=(\S+))?/g)];
    const marks = Object.fromEntries(
      words.map(([, name, quoted, bare]) => [name, quoted ?? bare ?? true]),
    );
    const last = blocks.at(-1);
    if (marks.output && last?.lang === 'sh' && !last.file && !last.shown) last.shown = value;
    else blocks.push({ where, lang, text: value, ...marks });
  }
  return blocks;
}

/** White space does not count, and `...` stands for any text. */
function matches(shown, printed, { isWhole = true } = {}) {
  const plain = (text) => text.replace(/\s/g, '');
  const parts = plain(shown).split(/\.{3}(?!\.)/);
  const escaped = parts.map((part) => part.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  const pattern = escaped.join('.*');
  return new RegExp(isWhole ? `^${pattern}$` : pattern).test(plain(printed));
}

async function runCommand({ text, shown: output, background, restart, exit = 0 }, terminal) {
  const shown = output ?? (typeof background === 'string' ? background : undefined);
  const expected = terminal.withFreePorts(shown ?? '...');
  if (restart) await terminal.interrupt();
  if (background || restart) {
    assert.ok(shown, 'Show the output that says it is ready.');
    const command = terminal.start(text);
    const isReady = () => matches(expected, command.output, { isWhole: false });
    const hasEnded = () => command.status !== undefined;
    await until('it is ready', () => isReady() || hasEnded()).catch(() => {});
    assert.ok(
      isReady() && !hasEnded(),
      `The page shows:\n${shown}\nIt printed:\n${command.output}`,
    );
    return;
  }
  const { status, output: printed } = await terminal.run(text);
  assert.equal(status, Number(exit), `It exited with ${status}:\n${printed}`);
  assert.ok(matches(expected, printed), `The page shows:\n${shown}\nIt printed:\n${printed}`);
}

/** Does what a reader does with one block. `later` are the blocks that follow it on the page. */
export async function runBlock(block, later, terminal) {
  if (block.file) {
    const isRun = later.some(({ text, skip }) => !skip && text.includes(basename(block.file)));
    assert.ok(isRun || !/\.[cm]?[jt]s$/.test(block.file), `No later block runs ${block.file}.`);
    terminal.write(block.file, block.text);
    return;
  }
  assert.equal(block.lang, 'sh', 'Nothing runs this block. See "The docs" in CONTRIBUTING.md.');
  await runCommand(block, terminal);
}
