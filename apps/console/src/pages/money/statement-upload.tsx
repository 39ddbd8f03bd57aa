import { useRef, useState, type ReactNode } from 'react';
import { post, Refused } from '../../api.js';
import { count, counted } from '../../format.js';
import { Dialog, Opens } from '../../parts/actions.js';
import { Field, NoteField, Options, type Values } from '../../parts/forms.js';
import type { Imported, TableView } from '../../replies.js';
import { MappingFields } from './statement-mapping.js';
import { StatementPreview } from './statement-preview.js';
import './money.css';

function summaryOf({ imported, duplicates, payouts }: Imported): string {
  const { matched, proposed, ambiguous, missing } = payouts;
  return (
    `${counted(imported, 'line')} imported, ${count(duplicates)} known before. Payouts: ` +
    `${count(matched)} matched, ${count(proposed)} proposed, ${count(ambiguous)} ambiguous, ${count(missing)} missing.`
  );
}

function text(name: string, label: string, placeholder?: string): ReactNode {
  return (
    <Field label={label}>
      <input name={name} placeholder={placeholder} />
    </Field>
  );
}

function MoreOptions(): ReactNode {
  return (
    <details>
      <summary>More options</summary>
      <div className="pair">
        <Field label="Covers from">
          <input type="date" name="from" />
        </Field>
        <Field label="Covers to">
          <input type="date" name="to" />
        </Field>
        <Field label="Stripe pays into this account">
          <select name="stripePaysHere">
            <Options of={{ '': 'As its lines show', true: 'Yes', false: 'No' }} />
          </select>
        </Field>
        {text('encoding', 'Encoding', 'utf-8')}
        {text('sheet', 'Sheet', 'Its name or number')}
        {text('openingBalance', 'Opening balance', 'Such as 1200.50')}
        <Field label="The file’s balances">
          <select name="balances">
            <Options of={{ '': 'Check the lines against them', ignore: 'Ignore them' }} />
          </select>
        </Field>
      </div>
      <NoteField isOptional />
    </details>
  );
}

function Upload({ onClose }: { onClose: () => void }): ReactNode {
  const [chosen, setChosen] = useState<{ file?: File; number: number }>({ number: 0 });
  const [table, setTable] = useState<TableView | null>(null);
  const lastUpload = useRef<Promise<unknown>>(Promise.resolve());

  /** One at a time, because the service reads only two files at once. */
  function send({ fileNumber: _, ...options }: Values, dryRun: boolean): Promise<Imported> {
    const { file } = chosen;
    const query = { ...options, name: file!.name, dryRun };
    const reply = lastUpload.current.then(() =>
      post<Imported>('bank-statements', undefined, { query, file }),
    );
    lastUpload.current = reply.catch(() => null);
    return reply;
  }

  async function preview(values: Values): Promise<ReactNode> {
    const reply = await send(values, true).catch((error: unknown) => {
      const seen = error instanceof Refused && (error.problem as { table?: TableView }).table;
      if (seen) setTable(seen);
      throw error;
    });
    setTable(reply.table);
    return <StatementPreview {...reply} />;
  }

  return (
    <Dialog
      title="Upload a bank statement"
      about="CSV, xlsx, OFX, CAMT, MT940 or a zip of them. Nothing is stored until you import it."
      confirm="Import"
      preview={preview}
      act={(values) => send(values, false).then(summaryOf)}
      onClose={onClose}
    >
      <Field label="File">
        <input
          type="file"
          name="file"
          className="statement-file"
          required
          onChange={({ target }) => {
            setChosen({ file: target.files?.[0], number: chosen.number + 1 });
            setTable(null);
          }}
        />
      </Field>
      {/* The preview follows the form's text, so another file has to change some of it. */}
      <input type="hidden" name="fileNumber" value={chosen.number} />
      <div className="pair">
        {text('currency', 'Currency', 'Where the file names none')}
        {text('account', 'Account', 'Keeps two accounts apart')}
      </div>
      {table && (
        <details open>
          <summary>How the columns are read. Corrections are remembered for this layout.</summary>
          <MappingFields {...table} />
        </details>
      )}
      <MoreOptions />
    </Dialog>
  );
}

export function StatementUpload(): ReactNode {
  return (
    <Opens label="Upload a statement" openTo="finance" style="primary">
      {(onClose) => <Upload onClose={onClose} />}
    </Opens>
  );
}
