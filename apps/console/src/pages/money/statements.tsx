import type { ReactNode } from 'react';
import { admin, route } from '../../api.js';
import { count, counted, money } from '../../format.js';
import { ActionDialog } from '../../parts/actions.js';
import { NoteField } from '../../parts/forms.js';
import { Card } from '../../parts/layout.js';
import { PagedTable } from '../../parts/table.js';
import { Time } from '../../parts/values.js';
import { usePages } from '../../queries.js';
import { PayoutChanges } from './statement-preview.js';
import type { Statement, TakenBack } from '../../replies.js';

const nameOf = ({ id, name }: Statement): string => `${id}. ${name ?? 'Statement'}`;

function TakeBack(statement: Statement): ReactNode {
  const send = (dryRun: boolean, note?: string): Promise<TakenBack> =>
    admin(route`bank-statements/${statement.id}`, {
      method: 'DELETE',
      query: { dryRun },
      json: { note },
    });
  async function preview(): Promise<ReactNode> {
    const reply = await send(true);
    return (
      <>
        <p>{counted(reply.removedLines, 'line')} would be removed.</p>
        {reply.uncertainStatements.map((id) => (
          <p key={id}>
            Import {id} is from release 0.1.0 and may not hold all the lines that stay with it. To
            be sure, take it back too and upload it again.
          </p>
        ))}
        <PayoutChanges {...reply} />
      </>
    );
  }
  return (
    <ActionDialog
      label="Take back"
      openTo="finance"
      title="Take this import back?"
      about={`${nameOf(statement)}. Lines that another statement holds too will stay.`}
      isDangerous
      preview={preview}
      act={async ({ note }) =>
        `The import is taken back, with ${counted((await send(false, note)).removedLines, 'line')}.`
      }
    >
      <NoteField isOptional />
    </ActionDialog>
  );
}

function periodOf({ covers }: Statement): string {
  const days = covers.flatMap(({ from, to }) => [from, to]).sort();
  return days.length > 0 ? `${days[0]} to ${days.at(-1)}` : '';
}

export function Statements(): ReactNode {
  return (
    <Card title="Imported statements">
      <PagedTable
        pages={usePages<Statement>('bank-statements')}
        empty="No statement has been imported."
        columns={[
          ['Imported', ({ importedAt }) => <Time at={importedAt} />],
          ['File', (statement) => `${nameOf(statement)} (${statement.format})`, 'prose'],
          ['Account', ({ accounts }) => accounts.filter(Boolean).join(', '), 'prose'],
          ['Period', periodOf],
          ['Lines', ({ lines, imported }) => `${count(lines)} (${count(imported)} new)`, 'number'],
          [
            'Total',
            ({ totals }) => totals.map(({ sum, currency }) => money(sum, currency)).join(', '),
            'number',
          ],
          ['Actions', (statement) => <TakeBack {...statement} />, 'actions'],
        ]}
      />
    </Card>
  );
}
