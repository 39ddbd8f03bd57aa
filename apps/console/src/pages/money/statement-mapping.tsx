import type { ReactNode } from 'react';
import { Field, Options } from '../../parts/forms.js';
import { Table, type Column } from '../../parts/table.js';
import type { TableView } from '../../replies.js';

const RAW_ROWS_SHOWN = 3;
const COLUMNS = {
  dateColumn: 'Date column',
  amountColumn: 'Amount column',
  debitColumn: 'Money out column',
  creditColumn: 'Money in column',
  directionColumn: 'Direction column',
  currencyColumn: 'Currency column',
  statusColumn: 'Status column',
  balanceColumn: 'Balance column',
};
const CONVENTIONS = {
  dateOrder: [
    'Date order',
    { dmy: 'Day, month, year', mdy: 'Month, day, year', ymd: 'Year, month, day' },
  ],
  decimal: ['Decimal', { point: 'Point', comma: 'Comma' }],
  blankAmounts: ['Rows with no amount', { refuse: 'Refuse the file', skip: 'Pass over them' }],
  signs: [
    'Signs',
    {
      'as-written': 'A minus is money that left',
      reversed: 'A plus is money that left',
      'plus-only': 'No sign is money that left',
    },
  ],
} as const;

/** A field that is left alone sends nothing, so only true corrections are remembered. */
export function MappingFields({ headers, firstRows, mapping }: TableView): ReactNode {
  const width = Math.max(headers.length, ...firstRows.map((row) => row.length));
  const names = Array.from({ length: width }, (_, at) => `${at + 1}. ${headers[at] ?? ''}`.trim());
  const columns = { ...Object.fromEntries(names.map((name, at) => [at + 1, name])), none: 'None' };
  const choice = (name: string, label: string, options: Record<string, string>): ReactNode => (
    <Field key={name} label={label}>
      <select name={name}>
        <option value="">
          As read: {options[mapping[name as keyof typeof mapping] ?? 'none'] ?? 'from the file'}
        </option>
        <Options of={options} />
      </select>
    </Field>
  );
  return (
    <>
      <Table
        rows={firstRows.slice(0, RAW_ROWS_SHOWN)}
        empty="The file has no rows."
        columns={names.map((name, at): Column<string[]> => [name, (row) => row[at]])}
      />
      <div className="pair">
        {Object.entries(COLUMNS).map(([name, label]) => choice(name, label, columns))}
        {Object.entries(CONVENTIONS).map(([name, [label, options]]) =>
          choice(name, label, options),
        )}
        <Field label="Marks of money that left">
          <input name="debitMarks" placeholder={mapping.debitMarks ?? 'Such as D,Fee'} />
        </Field>
        <Field label="Statuses that mean booked">
          <input name="bookedMarks" placeholder={mapping.bookedMarks ?? 'Such as Done,Paid'} />
        </Field>
      </div>
    </>
  );
}
