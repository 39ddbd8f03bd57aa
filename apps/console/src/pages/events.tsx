import type { ReactNode } from 'react';
import { useParameter } from '../addresses.js';
import type { Query } from '../api.js';
import { count, sentence, words } from '../format.js';
import { Field, SelectFilter } from '../parts/forms.js';
import { Card, Choice, Heading, unlessAll } from '../parts/layout.js';
import { LastReplay, ReplayEvents } from '../parts/replay.js';
import { LoadedTable, PagedTable } from '../parts/table.js';
import { Badge, CustomerLink, EventLink, Time } from '../parts/values.js';
import { usePages, useRead } from '../queries.js';
import type { EventTypes, InboxEvent, Page, Refusal } from '../replies.js';

const STATES = ['all', 'pending', 'processed', 'ignored', 'dead'];
const OUTCOMES = [
  'applied',
  'unchanged',
  'stale',
  'refused',
  'repeated',
  'awaiting_read',
  'failed',
];
const IGNORED_FOR_A_SETTING = ['unlisted_account', 'unused_type'];

/** An ignored event's reason is a name; any other is a sentence. */
export function reasonOf({ state, reason }: Pick<InboxEvent, 'state' | 'reason'>): string | null {
  return reason && state === 'ignored' ? words(reason) : reason;
}

export function EventsTable({ query, empty }: { query: Query; empty: string }): ReactNode {
  return (
    <PagedTable
      pages={usePages<InboxEvent>('events', query)}
      keyOf={({ id, account }) => `${id} ${account}`}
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
      <LoadedTable
        query={useRead<Pick<Page<Refusal>, 'data'>>('refusals', { range: '7d' })}
        keyOf={({ cause }) => cause}
        empty="No delivery was refused."
        columns={[
          ['Cause', ({ cause }) => sentence(cause)],
          ['Count', (refusal) => count(refusal.count), 'number'],
          ['Last', ({ lastAt }) => <Time at={lastAt} as="relative" />],
          ['What to check', ({ advice }) => <span className="muted">{advice}</span>, 'prose'],
        ]}
      />
    </Card>
  );
}

interface Filter {
  label: string;
  state: ReturnType<typeof useParameter>;
}

function OneOf({ choices, ...filter }: Filter & { choices: string[] }): ReactNode {
  // The page's address may name a value that is not among the choices.
  const shown = [...choices, filter.state[0]].filter(Boolean);
  return <SelectFilter {...filter} options={Object.fromEntries(shown.map((one) => [one, one]))} />;
}

function Moment({ label, state: [value, choose] }: Filter): ReactNode {
  return (
    <Field label={label}>
      <input
        type="datetime-local"
        max="9999-12-31T23:59"
        value={value}
        onChange={({ target }) => choose(target.value)}
      />
    </Field>
  );
}

export function EventsPage(): ReactNode {
  const state = useParameter('state', 'all');
  const [q, setQ] = useParameter('q');
  const type = useParameter('type');
  const outcome = useParameter('outcome');
  const from = useParameter('from');
  const to = useParameter('to');
  const types = useRead<EventTypes>('events/types').data?.data ?? [];
  const query = {
    q,
    state: unlessAll(state[0]),
    type: type[0],
    outcome: outcome[0],
    from: from[0] && `${from[0]}Z`,
    to: to[0] && `${to[0]}Z`,
  };
  const isFiltered = Object.values(query).some(Boolean);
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
        <div className="filters">
          <OneOf label="Type" state={type} choices={types} />
          <OneOf label="Outcome" state={outcome} choices={OUTCOMES} />
          <Moment label="Received from (UTC)" state={from} />
          <Moment label="Received before (UTC)" state={to} />
        </div>
        {state[0] === 'ignored' && <LastReplay kind="events" />}
        <EventsTable
          query={query}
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
