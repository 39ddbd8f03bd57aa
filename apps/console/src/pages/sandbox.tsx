import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Message } from '@ledgerhook/client';
import type { SandboxOverview } from '@ledgerhook/testing';
import { sandbox } from '../api.js';
import { second } from '../format.js';
import { ActionButton, ActionDialog } from '../parts/actions.js';
import { Field, Options, type Values } from '../parts/forms.js';
import { Card, Facts, Heading, Loaded } from '../parts/layout.js';
import { Table } from '../parts/table.js';
import { CustomerLink, Json, Time } from '../parts/values.js';

const REFRESH_MS = 2000;
const STEPS = { '1h': '+1 hour', '1d': '+1 day', '1w': '+1 week', '1mo': '+1 month' };

type Customer = SandboxOverview['customers'][number];

async function control(name: string, body: object, told: string): Promise<string> {
  await sandbox(name, body);
  return told;
}

async function moveTime(name: 'advance' | 'renew' | 'reset', body: object): Promise<string> {
  const { now } = await sandbox<{ now: string }>(name, body);
  return `It is now ${second(now)}.`;
}

function withNumbers({ quantity, atPeriodEnd, ...values }: Values): object {
  return {
    ...values,
    quantity: quantity && Number(quantity),
    atPeriodEnd: atPeriodEnd && atPeriodEnd === 'true',
  };
}

function PlanFields({ plans }: { plans: string[] }): ReactNode {
  return (
    <>
      <Field label="Plan">
        <select name="plan" required>
          <Options of={Object.fromEntries(plans.map((plan) => [plan, plan]))} />
        </select>
      </Field>
      <Field label="Quantity" hint="Optional.">
        <input name="quantity" type="number" min={0} />
      </Field>
    </>
  );
}

function CustomerField(): ReactNode {
  return (
    <Field label="Customer" hint="Your application's own id, such as acme.">
      <input name="customer" required autoComplete="off" />
    </Field>
  );
}

function WhichAndWhen({ subscriptions }: Pick<Customer, 'subscriptions'>): ReactNode {
  return (
    <>
      <Field label="Subscription">
        <select name="subscription">
          <Options of={Object.fromEntries(subscriptions.map(({ id, summary }) => [id, summary]))} />
        </select>
      </Field>
      <Field label="When">
        <select name="atPeriodEnd">
          <Options of={{ false: 'Now', true: "At the period's end" }} />
        </select>
      </Field>
    </>
  );
}

function Sales({ plans }: { plans: string[] }): ReactNode {
  return (
    <>
      <ActionDialog
        label="Subscribe"
        style="primary"
        title="Subscribe a customer"
        act={(values) => control('subscribe', withNumbers(values), 'The checkout is over.')}
      >
        <CustomerField />
        <PlanFields plans={plans} />
        <Field label="Billed">
          <select name="interval">
            <Options of={{ month: 'Monthly', year: 'Yearly' }} />
          </select>
        </Field>
        <Field label="Trial" hint="Optional, such as 14d.">
          <input name="trial" autoComplete="off" />
        </Field>
      </ActionDialog>
      <ActionDialog
        label="Buy once"
        title="Make a one-time purchase"
        confirm="Buy"
        act={(values) => control('buy', withNumbers(values), 'The checkout is over.')}
      >
        <CustomerField />
        <PlanFields plans={plans} />
      </ActionDialog>
    </>
  );
}

function CustomerActions({ of, plans }: { of: Customer; plans: string[] }): ReactNode {
  const { customer, failsPayments, isDisputing, subscriptions } = of;
  const unavailable = subscriptions.length === 0 ? 'No subscription is running.' : null;
  const button = (label: string, name: string, told: string, more = {}): ReactNode => (
    <ActionButton label={label} act={() => control(name, { customer, ...more }, told)} />
  );
  return (
    <div className="row">
      {failsPayments
        ? button('Recover payments', 'recover-payments', 'The card works, and nothing is owed.')
        : button('Fail payments', 'fail-payments', 'The next charge will be declined.')}
      <ActionButton
        label="Renew"
        unavailable={unavailable}
        act={() => moveTime('renew', { customer, subscription: subscriptions[0]!.id })}
      />
      <ActionDialog
        label="Change"
        unavailable={unavailable}
        title={`Change the subscription of ${customer}`}
        act={(values) => control('change', { customer, ...withNumbers(values) }, 'Changed.')}
      >
        <PlanFields plans={plans} />
        <WhichAndWhen subscriptions={subscriptions} />
      </ActionDialog>
      <ActionDialog
        label="Cancel"
        unavailable={unavailable}
        title={`Cancel the subscription of ${customer}`}
        confirm="Cancel it"
        act={(values) => control('cancel', { customer, ...withNumbers(values) }, 'Canceled.')}
      >
        <WhichAndWhen subscriptions={subscriptions} />
      </ActionDialog>
      {button('Refund', 'refund', 'The latest payment is refunded.')}
      {!isDisputing && button('Dispute', 'dispute', 'The latest payment is disputed.')}
      {isDisputing && button('Win dispute', 'close-dispute', 'Won.', { outcome: 'won' })}
      {isDisputing && button('Lose dispute', 'close-dispute', 'Lost.', { outcome: 'lost' })}
    </div>
  );
}

function Controls({ now, plans, customers, messages, webhookError }: SandboxOverview): ReactNode {
  return (
    <>
      <Card
        title="Clock"
        about="It stands still until you move it. All that falls due on the way happens in order."
        actions={Object.entries(STEPS).map(([by, label]) => (
          <ActionButton key={by} label={label} act={() => moveTime('advance', { by })} />
        ))}
      >
        <Facts of={{ Now: <Time at={now} as="second" /> }} />
      </Card>
      <Card title="Customers" actions={<Sales plans={plans} />}>
        <Table
          rows={customers}
          keyOf={({ customer }) => customer}
          empty="Nobody has bought anything yet."
          columns={[
            ['Customer', ({ customer }) => <CustomerLink id={customer} />],
            [
              'Subscriptions',
              ({ subscriptions }) =>
                subscriptions.map(({ id, summary }) => <div key={id}>{summary}</div>),
            ],
            ['Actions', (row) => <CustomerActions of={row} plans={plans} />, 'actions'],
          ]}
        />
      </Card>
      <Card title="Latest messages" about={webhookError}>
        <Table<Message>
          rows={messages}
          empty="There are none yet."
          columns={[
            ['Time', ({ timestamp }) => <Time at={timestamp} as="second" />],
            ['Customer', ({ data }) => 'customer' in data && data.customer],
            [
              'Message',
              ({ type, data }) => (
                <details>
                  <summary>{type}</summary>
                  <Json of={data} />
                </details>
              ),
              'prose',
            ],
          ]}
        />
      </Card>
    </>
  );
}

export function SandboxPage(): ReactNode {
  const query = useQuery({
    queryKey: ['admin', 'sandbox'],
    queryFn: () => sandbox<SandboxOverview>('overview'),
    refetchInterval: REFRESH_MS,
  });
  return (
    <>
      <Heading
        title="Sandbox"
        about="Play the customer at a stand-in for Stripe, and watch what your application sees."
        actions={
          <ActionDialog
            label="Reset"
            title="Reset the sandbox"
            about="This forgets every customer and message, and puts the clock back."
            isDangerous
            act={() => moveTime('reset', {})}
          />
        }
      />
      <Loaded query={query}>{(overview) => <Controls {...overview} />}</Loaded>
    </>
  );
}
