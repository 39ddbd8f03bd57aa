// Checks every link, and runs the samples of the README, the tutorial and the guides.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, existsSync, mkdirSync, mkdtempSync } from 'node:fs';
import { rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { Tally } from '../support/standalone.js';
import { checkLinks } from './links.js';
import { blocksOf, runBlock } from './samples.js';
import { serveStripeAccount } from './stripe-account.js';
import { Terminal } from './terminal.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const WITH_SAMPLES = /^(README|docs\/tutorial|docs\/guides\/.+)\.md$/;
// Nothing else is passed on, so that no page finds the database or the Stripe key of this shell.
const INHERITED = /^(HOME|npm_config_(registry|cache|userconfig)|NODE_EXTRA_CA_CERTS)$/i;

const { values: options, positionals } = parseArgs({
  options: { links: { type: 'boolean' }, quick: { type: 'boolean' } },
  allowPositionals: true,
});
process.chdir(ROOT);
const files = execFileSync('git', ['ls-files', '-co', '--exclude-standard'], { encoding: 'utf8' })
  .split('\n')
  .filter(existsSync);
const tally = new Tally();
const scratch = mkdtempSync(join(tmpdir(), 'ledgerhook-docs-'));
// Under root, the embedded PostgreSQL runs as another user, who must be able to reach its folder.
chmodSync(scratch, 0o755);

/** Pages start below this folder, so they find this checkout as if it were installed. */
function linkPackages() {
  const links = {
    ledgerhook: '.',
    'ledgerhook-client': 'libs/client',
    '.bin/ledgerhook': 'dist/bundle/main.js',
  };
  for (const [name, target] of Object.entries(links)) {
    const path = join(scratch, 'pages/node_modules', name);
    mkdirSync(dirname(path), { recursive: true });
    symlinkSync(join(ROOT, target), path);
  }
}

function freshClone() {
  const clone = join(scratch, 'ledgerhook');
  if (!existsSync(clone)) for (const file of files) cpSync(file, join(clone, file));
  return clone;
}

async function checkPage(page) {
  const folder = join(scratch, 'pages', basename(page, '.md'));
  mkdirSync(folder);
  writeFileSync(join(folder, 'package.json'), '{ "private": true, "type": "module" }');
  const stripe = await serveStripeAccount();
  const terminal = await Terminal.open(folder, {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.test(name))),
    PATH: process.env.PATH,
    REPOSITORY: ROOT,
    // A page that sets a Stripe key must never reach Stripe itself.
    STRIPE_API_BASE: stripe.url,
    // npx must not fetch a package of the same name when ours is missing.
    npm_config_yes: 'false',
  });
  const abort = () => void terminal.interrupt().finally(() => process.exit(1));
  process.on('SIGINT', abort).on('SIGTERM', abort);

  const blocks = await blocksOf(page);
  const failedBefore = tally.failed;
  for (const [index, block] of blocks.entries()) {
    const reason = block.skip ?? (block.clone && options.quick ? '--quick' : undefined);
    if (reason !== undefined) {
      if (reason && reason !== true) console.log(`not run ${block.where}: ${reason}`);
      else tally.fail(block.where, new Error('Give the reason, as in skip="needs Docker".'));
      continue;
    }
    if (block.clone) terminal.folder = freshClone();
    await tally.check(block.where, () => runBlock(block, blocks.slice(index + 1), terminal));
    if (tally.failed > failedBefore) break;
  }
  await tally.check(`${page} stops`, () => terminal.interrupt());
  await stripe.close();
  process.off('SIGINT', abort).off('SIGTERM', abort);
}

try {
  if (positionals.length === 0) await checkLinks(tally, files);
  if (!options.links) {
    const pages = positionals.length ? positionals : files.filter((f) => WITH_SAMPLES.test(f));
    assert.ok(pages.length > 0);
    linkPackages();
    for (const page of pages) await checkPage(page);
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
tally.close();
