import { FIGURES, reportRows, type Figure, type Report } from '@ledgerhook/bank/local';
import { adminRequest } from './admin-request.js';

const LABELS: Record<Figure, string> = {
  gross: 'Gross',
  fees: 'Fees',
  refunds: 'Refunds',
  disputes: 'Disputes',
  other: 'Other',
  net: 'Net',
  payouts: 'Payouts',
  inTransit: 'In transit',
  failedPayouts: 'Failed payouts',
  missingAtBank: 'Missing at the bank',
  unmatchedDeposits: 'Unmatched deposits',
  paidOutsideStripe: 'Paid outside Stripe',
};

function table(report: Report): string[] {
  const rows = reportRows(report);
  const line = (label: string, cells: string[]): string =>
    label.padEnd(20) + cells.map((cell) => cell.padStart(18)).join('');
  if (rows.length === 0) return ['No money moved.'];
  return [
    line(
      '',
      rows.map(({ currency }) => currency!.toUpperCase()),
    ),
    ...FIGURES.map((figure) =>
      line(
        LABELS[figure],
        rows.map((row) => row[figure] ?? 'unknown'),
      ),
    ),
  ];
}

export async function printReport({
  format,
  ...options
}: Record<string, string | undefined>): Promise<void> {
  const response = await adminRequest('report', {
    ...options,
    format: format === 'csv' ? 'csv' : 'json',
  });
  if (format === 'csv') return void process.stdout.write(await response.text());
  const report = (await response.json()) as Report;
  if (format === 'json') return console.log(JSON.stringify(report, null, 2));
  console.log([`From ${report.from} to ${report.to}, in UTC`, ...table(report)].join('\n'));
  if (report.source === 'events')
    console.log('These figures come from events alone. Fees need STRIPE_SECRET_KEY.');
}
