import type { ReactNode } from 'react';
import { useParameter } from '../addresses.js';
import type { Query } from '../api.js';
import { count, sentence, words } from '../format.js';
import { Card, Choice, Heading, Loaded, unlessAll } from '../parts/layout.js';
import { ReplayEvents } from '../parts/replay.js';
import { PagedTable, Table } from '../parts/table.js';
import { Badge, CustomerLink, EventLink, Time } from '../parts/values.js';
import { usePages, useRead } from '../queries.js';
import type { InboxEvent, Page, Refusal } from '../replies.js';

const STATES = ['all', 'pending', 'processed', 'ignored', 'dead'];
const IGNORED_FOR_A_SETTING = ['unlisted_account', 'unused_type'];

/** An ignored event's reason is a name; any other is a sentence. */
export function reasonOf({ state, reason }: Pick<InboxEvent, 'state' | 'reason'>): string | null {
  return reason && state === 'ignored' ? words(reason) : reason;
}

export function EventsTable({ query, empty }: { query: Query; empty: string }): ReactNode {
  return (
    <PagedTable
      pages={usePages<InboxEvent>('events', query)}
      empty={empty}
      columns={[
        ['Received', ({ receivedAt }) => <Time at={receivedAt} as="second" />],
        ['Event', ({ id, account }) => <EventLink id={id} account={account} />],
        ['Type', ({ type }) => type],
        ['Customer', ({ customerId }) => <CustomerLink id={customerId} />],
        ['State', ({ state }) => <Badge of={state} />],
        [
          'Outcome',
          (event) => <span className="muted">{reasonOf(event) ?? event.outcome}</span>,
          'prose',
        ],
      ]}
    />
  );
}

function Refusals(): ReactNode {
  return (
    <Card title="Refused deliveries" about="In the last 7 days. Their bodies are not kept.">
      <Loaded query={useRead<Pick<Page<Refusal>, 'data'>>('refusals', { range: '7d' })}>
        {({ data }) => (
          <Table
            rows={data}
            empty="No delivery was refused."
            columns={[
              ['Cause', ({ cause }) => sentence(cause)],
              ['Count', (refusal) => count(refusal.count), 'number'],
              ['Last', ({ lastAt }) => <Time at={lastAt} as="relative" />],
              ['What to check', ({ advice }) => <span className="muted">{advice}</span>, 'prose'],
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

export function EventsPage(): ReactNode {
  const state = useParameter('state', 'all');
  const [q, setQ] = useParameter('q');
  const isFiltered = q !== '' || state[0] !== 'all';
  return (
    <>
      <Heading title="Events" about="What Stripe has sent, newest first." />
      {q === '' && <Refusals />}
      <Card
        title="Inbox"
        about={
          q && (
            <>
              Those of <code>{q}</code>
            </>
          )
        }
        actions={
          <>
            {q && <button onClick={() => setQ('')}>Show all</button>}
            {!q &&
              state[0] === 'ignored' &&
              IGNORED_FOR_A_SETTING.map((cause) => (
                <ReplayEvents
                  key={cause}
                  label={`Replay: ${words(cause)}`}
                  state="ignored"
                  cause={cause}
                />
              ))}
            <Choice label="State" options={STATES} state={state} />
          </>
        }
      >
        <EventsTable
          query={{ q, state: unlessAll(state[0]) }}
          empty={
            isFiltered
              ? 'No event matches.'
              : `No event has come yet. Point Stripe at ${location.origin}/webhooks/stripe.`
          }
        />
      </Card>
    </>
  );
}
