// Bank statements: each format is previewed, imported and taken back.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { rolldown } from 'rolldown';
import { admin, adminDelete, timed } from '../calls.js';
import { runCommand } from '../ledgerhook.js';
import { attempt, expectEqual } from '../outcome.js';
import { formatted } from '../report.js';
import { csvOf, payoutLines, statementLine, uploadStatement } from './records.js';
import { say, scaled, seconds, serve } from './site.js';

const amountOf = (n) => (n % 3 === 0 ? 1 : -1) * (100 + n);
const textOf = (n) => `CARD PAYMENT ${n} OFFICE SUPPLIES`;

/** The tests' writers, which are in TypeScript. */
async function loadWriters() {
  const input = fileURLToPath(new URL('../../support/statements.ts', import.meta.url));
  const { output } = await (await rolldown({ input, platform: 'browser' })).generate();
  return import(`data:text/javascript,${encodeURIComponent(output[0].code)}`);
}

/** The writers' statements cover March 2027. These cover March 2026, which is surely over. */
async function filesOf(count) {
  const { csv, ofx, camt, mt940, xlsx, zip } = await loadWriters();
  const lines = Array.from({ length: count }, (_, n) => [
    `2026-03-${String(1 + Math.floor((n * 31) / count)).padStart(2, '0')}`,
    (amountOf(n) / 100).toFixed(2),
    textOf(n),
  ]);
  const cells = lines.map(([day, amount, text]) => [new Date(day), Number(amount), text]);
  const written = (write) =>
    Buffer.from(write(...lines).replaceAll(/(?<=START>|END>|DtTm>|F:[CD])(20)?27/g, '$126'));
  return {
    xlsx: () => xlsx({ Sheet: [['Date', 'Amount', 'Description'], ...cells] }),
    OFX: () => written(ofx),
    CAMT: () => written(camt),
    MT940: () => written(mt940),
    'zipped CSV': () => zip({ 'march.csv': written(csv) }),
  };
}

async function takeBack(port, newLines) {
  const { data } = await admin(port, 'bank-statements?limit=1');
  const { value, ms } = await timed(() => adminDelete(port, `bank-statements/${data[0].id}`));
  expectEqual('count of lines taken back', value.removedLines, newLines);
  return `taken back in ${seconds(ms)}`;
}

/** It overlaps the statement that `fill` has imported, and so has a line for each payout. */
async function csvStatement(site, count) {
  const { lines, matched } = payoutLines(site);
  const overlap = lines.length;
  for (let n = overlap; n < Math.max(count, 2 * overlap); n++)
    lines.push(statementLine(site, 1 + (n % 90), amountOf(n), textOf(n)));
  const csv = csvOf(lines);
  writeFileSync(join(site.folder, 'statement.csv'), csv);
  const counts = (reply) => [reply.lines, reply.payouts.matched];
  await serve(site, 'statement', async ({ port, peakRssMb }) => {
    const time = async (upload) => {
      const { value, ms } = await timed(upload);
      expectEqual('counts of lines and matches', value, [lines.length, matched]);
      return seconds(ms);
    };
    const byCommand = async () => {
      const command = ['bank', 'import', 'statement.csv', '--currency', 'usd'];
      const text = await runCommand(site, port, command);
      const found = (pattern) => Number(pattern.exec(text)?.[1].replaceAll(',', ''));
      return [found(/([\d,]+) new/) + found(/([\d,]+) already/), found(/([\d,]+) matched/)];
    };
    const label = `a CSV statement of ${formatted(lines.length)} lines`;
    say(
      site,
      `${label}, preview`,
      await time(() => uploadStatement(port, csv, '&dryRun=true').then(counts)),
    );
    for (const [way, upload] of Object.entries({
      'by HTTP': () => uploadStatement(port, csv).then(counts),
      'by its command': byCommand,
    })) {
      const imported = await time(upload);
      const takenBack = await takeBack(port, lines.length - overlap);
      say(
        site,
        `${label}, ${way}`,
        `${imported}, ${takenBack}, peak RSS ${formatted(peakRssMb())} MB`,
      );
    }
  });
}

export async function statement(site) {
  const count = scaled(site, 100_000);
  await csvStatement(site, count);
  // A fifth is enough to show what a format adds to the CSV's cost.
  const lines = Math.ceil(count / 5);
  const files = await filesOf(lines);
  await serve(site, 'formats', async ({ port, peakRssMb }) => {
    for (const [format, write] of Object.entries(files)) {
      await attempt(`${site.name} statement, ${format}`, async () => {
        const file = write();
        const { value, ms } = await timed(() => uploadStatement(port, file));
        expectEqual('count of lines', value.imported, lines);
        const takenBack = await takeBack(port, lines);
        const label = `a statement of ${formatted(lines)} lines, ${format}`;
        say(site, label, `${seconds(ms)}, ${takenBack}, peak RSS ${formatted(peakRssMb())} MB`);
      });
    }
  });
}
