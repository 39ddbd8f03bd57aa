import type { ReactNode } from 'react';
import { count, counted, money } from '../../format.js';
import { Table } from '../../parts/table.js';
import { Badge } from '../../parts/values.js';
import type { Imported } from '../../replies.js';

export function PayoutChanges({
  changed,
  changes,
}: Pick<Imported, 'changed' | 'changes'>): ReactNode {
  if (changed === 0) return <p>No payout would change.</p>;
  return (
    <>
      <p>
        {counted(changed, 'payout')} would change
        {changed > changes.length && `, of which these are the first ${changes.length}`}.
      </p>
      <Table
        rows={changes}
        columns={[
          ['Arrives', ({ arrivalDate }) => arrivalDate],
          ['Amount', ({ amount, currency }) => money(amount, currency), 'number'],
          ['Now', ({ from }) => <Badge of={from} />],
          ['Afterwards', ({ to }) => <Badge of={to} />],
        ]}
      />
    </>
  );
}

export function StatementPreview(preview: Imported): ReactNode {
  const { imported, duplicates, totals, covers, firstLines } = preview;
  return (
    <>
      <p>
        {counted(imported, 'new line')}, and {count(duplicates)} known before.
      </p>
      {totals.map(({ currency, lines, sum, from, to }) => (
        <p key={currency}>
          Total: {money(sum, currency)} in {counted(lines, 'line')}, from {from} to {to}.
        </p>
      ))}
      {covers.slice(0, 10).map(({ currency, from, to }, index) => (
        <p key={index}>
          It covers {currency.toUpperCase()} from {from} to {to}.
        </p>
      ))}
      <Table
        rows={firstLines}
        empty="The file has no lines."
        columns={[
          ['Day', ({ day }) => day],
          ['Amount', ({ amount, currency }) => money(amount, currency), 'number'],
          ['Text', ({ text }) => text, 'prose'],
        ]}
      />
      <PayoutChanges {...preview} />
    </>
  );
}
