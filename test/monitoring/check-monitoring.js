// Has promtool check and test the alert rules, and parse each query of the dashboard.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const cwd = fileURLToPath(new URL('../../monitoring', import.meta.url));
const promtool = (...args) => execFileSync('promtool', args, { cwd, stdio: 'inherit' });

promtool('check', 'rules', 'alerts.yml');
promtool('test', 'rules', 'alerts.test.yml');

const { panels } = JSON.parse(readFileSync(join(cwd, 'dashboard.json'), 'utf8'));
const rules = panels.flatMap(({ id, targets }) =>
  targets.map(({ refId, expr }) => ({
    record: `panel_${id}_${refId}`,
    expr: expr.replaceAll('$__rate_interval', '5m'),
  })),
);
const folder = mkdtempSync(join(tmpdir(), 'ledgerhook-dashboard-'));
try {
  const file = join(folder, 'dashboard-queries.yml');
  writeFileSync(file, JSON.stringify({ groups: [{ name: 'dashboard', rules }] }));
  promtool('check', 'rules', file);
} finally {
  rmSync(folder, { recursive: true });
}
