import type { ReactNode } from 'react';
import { useParameter } from '../addresses.js';
import { post, route } from '../api.js';
import { ActionDialog } from '../parts/actions.js';
import { destinationLabel } from '../parts/destination.js';
import { Card, Choice, Facts, Heading, unlessAll } from '../parts/layout.js';
import { BulkReplay, LastReplay } from '../parts/replay.js';
import { PagedTable, Table } from '../parts/table.js';
import { Badge, CustomerLink, Json, Time } from '../parts/values.js';
import { usePages } from '../queries.js';
import type { Delivery } from '../replies.js';
import { may } from '../roles.js';
import { NoteField } from '../parts/forms.js';

const STATES = ['all', 'pending', 'delivered', 'dead'];

export const REMOVED = 'Its destination is no longer in the policy file.';

function Inspect({
  id,
  type,
  webhookId,
  destination,
  data,
  attempts,
  nextAttemptAt,
}: Delivery): ReactNode {
  return (
    <ActionDialog
      label="Open"
      openTo="viewer"
      title={type}
      about={destination.removed && REMOVED}
      confirm={may('admin') ? 'Send again' : null}
      isNotReady={destination.removed}
      act={({ note }) =>
        post(route`deliveries/${id}/replay`, { note }).then(() => 'The message will be sent again.')
      }
    >
      <Facts
        of={{
          Destination: destinationLabel(destination),
          'webhook-id': <code>{webhookId}</code>,
          'Next attempt': nextAttemptAt && <Time at={nextAttemptAt} as="second" />,
        }}
      />
      <Json of={data} />
      <Table
        rows={attempts}
        empty="It has not been tried."
        columns={[
          ['Attempt', ({ at }) => <Time at={at} as="second" />],
          ['Result', ({ status, error }) => error ?? `Answered ${status}.`, 'prose'],
        ]}
      />
      {may('admin') && <NoteField isOptional />}
    </ActionDialog>
  );
}

function SendNow(): ReactNode {
  return (
    <BulkReplay
      label="Send pending now"
      kind="deliveries"
      verb="Send"
      about="Every pending message is sent without waiting for its next attempt. A destination that is down gets one first, and the rest once it accepts that."
      replay={(dryRun, note) => post('deliveries/send-now', { note }, { query: { dryRun } })}
    />
  );
}

export function MessagesPage(): ReactNode {
  const state = useParameter('state', 'all');
  return (
    <>
      <Heading title="Messages" about="What your applications are told, newest first." />
      <Card
        title="Outbox"
        actions={
          <>
            <SendNow />
            <Choice label="State" options={STATES} state={state} />
          </>
        }
      >
        <LastReplay kind="deliveries" />
        <PagedTable
          pages={usePages<Delivery>('deliveries', { state: unlessAll(state[0]) })}
          empty={
            state[0] === 'all'
              ? 'No message has been sent. Destinations are listed in the policy file.'
              : 'No message matches.'
          }
          columns={[
            ['Created', ({ createdAt }) => <Time at={createdAt} as="second" />],
            ['Type', ({ type }) => type],
            [
              'Customer',
              ({ data }) => (
                <CustomerLink id={(data as { customer?: string | null }).customer ?? null} />
              ),
            ],
            ['Destination', ({ destination }) => destinationLabel(destination), 'prose'],
            ['State', (delivery) => <Badge of={delivery.state} />],
            ['Reason', ({ reason }) => <span className="muted">{reason}</span>, 'prose'],
            ['Actions', (delivery) => <Inspect {...delivery} />, 'actions'],
          ]}
        />
      </Card>
    </>
  );
}
