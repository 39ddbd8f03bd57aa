import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { run, serve, stopProcesses } from '../support/process.js';
import { csv, ofx, xlsx } from '../support/statements.js';

let service;

/** Runs in the service's folder, where its generated key is. */
const ledgerhook = (line: string) =>
  run(line.split(' '), { cwd: service.cwd, env: { PORT: new URL(service.api.url).port } });

beforeAll(async () => {
  service = await serve();
});
afterAll(stopProcesses);

test('imports a statement with the generated key, and reports on it', async () => {
  // This service runs on the real clock, and refuses a period that has not ended.
  writeFileSync(
    join(service.cwd, 'march.OFX'),
    ofx(['2027-03-04', '50.00', 'STRIPE']).replaceAll('2027', '2026'),
  );
  expect(await ledgerhook('bank import march.OFX')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(
      'Lines: 1 new, 0 already imported.\nCovers USD from 2026-03-01 to 2026-03-31.',
    ),
  });
  const { stdout } = await ledgerhook('report --from 2026-03-01 --to 2026-03-31');
  expect(stdout).toMatch(/Fees +unknown.*Unmatched deposits +50\.00/s);
});

test('fails on an ambiguous file, and takes the option that it names', async () => {
  writeFileSync(join(service.cwd, 'april.csv'), csv(['03/04/2026', '1.00', 'Interest']));
  expect(await ledgerhook('bank import april.csv --currency eur')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^Line 2: .*--date-order dmy/),
  });
  const { stdout } = await ledgerhook('bank import april.csv --currency eur --date-order dmy');
  expect(stdout).toContain('Covers EUR from 2026-04-03');
});

// The unzipper hands a large sheet to a thread as the text of its functions, which bundling may break.
test('the bundle reads a large workbook', async () => {
  const rows = Array.from({ length: 8000 }, (_, n) => ['2026-05-04', n + 1, `Transfer ${n}`]);
  const workbook = xlsx({ May: [['Date', 'Amount', 'Text'], ...rows] });
  writeFileSync(join(service.cwd, 'may.xlsx'), workbook);
  const { output } = await ledgerhook('bank import may.xlsx --currency eur --dry-run');
  expect(output).toContain('Lines: 8000 new');
});
