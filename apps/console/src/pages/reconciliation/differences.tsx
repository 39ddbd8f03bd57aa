import type { ReactNode } from 'react';
import { useParameter } from '../../addresses.js';
import { route } from '../../api.js';
import { counted, sentence } from '../../format.js';
import { CsvButton, NoteDialog } from '../../parts/actions.js';
import { Card, Choice, unlessAll } from '../../parts/layout.js';
import { Notices, Paged, Table } from '../../parts/table.js';
import { Badge, CustomerLink, Id, Time } from '../../parts/values.js';
import { usePages } from '../../queries.js';
import type { Difference } from '../../replies.js';

const STATES = ['open', 'repaired', 'dismissed', 'all'];
const FIELDS_SHOWN_MAX = 6;

function BothValues({ local, provider, fields: pairs }: Difference): ReactNode {
  if (pairs.length === 0) return null;
  const value = (text: string, tone: string): ReactNode =>
    text ? <code className={`value ${tone}`}>{text}</code> : <span className="muted">–</span>;
  return (
    <details
      className="comparison"
      open={local !== null && provider !== null && pairs.length <= FIELDS_SHOWN_MAX}
    >
      <summary>
        {local && provider
          ? `${counted(pairs.length, 'field differs', 'fields differ')}`
          : 'The values'}
      </summary>
      <Table
        rows={pairs}
        columns={[
          ['Field', ({ field }) => <code>{field}</code>],
          ['Ledgerhook', (pair) => value(pair.local, 'bad'), 'prose'],
          ['Stripe', (pair) => value(pair.provider, 'good'), 'prose'],
        ]}
      />
    </details>
  );
}

function OneDifference(difference: Difference): ReactNode {
  const { id, kind, objectId, customer, detail, state, note, openedAt } = difference;
  return (
    <>
      <div>
        <p className="row">
          <strong>{sentence(kind)}</strong> <Id of={objectId} />{' '}
          {customer && customer !== objectId && (
            <span>
              of <CustomerLink id={customer} />
            </span>
          )}{' '}
          <Badge of={state} />
          <span className="muted">
            <Time at={openedAt} as="relative" />
          </span>
        </p>
        <p>{detail}</p>
        {note && <p className="muted">Dismissed: {note}</p>}
        <BothValues {...difference} />
      </div>
      {state === 'open' && (
        <NoteDialog
          label="Dismiss"
          openTo="finance"
          title="Dismiss this difference"
          about={detail}
          path={route`differences/${id}/dismiss`}
          done="The difference is dismissed."
        />
      )}
    </>
  );
}

export function Differences({ shownFirst, run }: { shownFirst: string; run?: number }): ReactNode {
  const state = useParameter('state', shownFirst);
  const query = { state: unlessAll(state[0]), reconciliation: run };
  return (
    <Card
      title="Differences"
      actions={
        <>
          <CsvButton path="differences" query={query} />
          <Choice label="State" options={STATES} state={state} />
        </>
      }
    >
      <Paged pages={usePages<Difference>('differences', { ...query, limit: 10 })}>
        {(differences) => (
          <Notices
            rows={differences}
            empty={query.state ? `No difference is ${query.state}.` : 'There are none.'}
          >
            {(difference) => <OneDifference {...difference} />}
          </Notices>
        )}
      </Paged>
    </Card>
  );
}
