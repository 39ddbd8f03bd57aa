import type { ReactNode } from 'react';
import { minute, money, sentence } from '../../format.js';
import { Card } from '../../parts/layout.js';
import { Table } from '../../parts/table.js';
import { Badge, Id, Time } from '../../parts/values.js';
import { usePages, useRead } from '../../queries.js';
import type { CustomerDetail, StripeActions, StripeOperation } from '../../replies.js';
import { Cancel, Refund } from './stripe-actions.js';
import type { Billed } from './stripe-effects.js';

const ENDED = ['canceled', 'incomplete_expired'];

function remarkOn({ amountRefunded, refunds, currency, cancelAt, status }: Billed): string {
  if (cancelAt && !ENDED.includes(status)) return `ends ${minute(cancelAt)}`;
  const failed = refunds.filter((refund) => refund.status === 'failed');
  return [
    ...(amountRefunded ? [`${money(amountRefunded, currency)} refunded`] : []),
    ...failed.map(({ amount }) => `a refund of ${money(amount, currency)} failed`),
  ].join('; ');
}

function Operations({ customer }: { customer: string }): ReactNode {
  const { data = [] } = usePages<StripeOperation>(
    'stripe-operations',
    { customer },
    ({ state }) => state === 'pending',
  );
  return (
    data.length > 0 && (
      <Card title="Asked of Stripe" about={customer}>
        <Table
          rows={data}
          columns={[
            ['When', ({ requestedAt }) => <Time at={requestedAt} />],
            [
              'What',
              ({ kind, amount, currency }) => `${sentence(kind)} ${money(amount, currency)}`,
            ],
            ['Of', ({ objectId }) => <Id of={objectId} />],
            ['State', ({ state }) => <Badge of={state} />],
            ['Who', ({ operator }) => operator],
            [
              'Note',
              ({ note, error }) => (
                <>
                  {note} <span className="muted">{error}</span>
                </>
              ),
              'prose',
            ],
          ]}
        />
      </Card>
    )
  );
}

export function Billing({ detail }: { detail: CustomerDetail }): ReactNode {
  const { billed, stripeCustomers } = detail;
  const { data: allowed } = useRead<StripeActions>('stripe-actions');
  const offBecause = [...new Set([allowed?.cancel.reason, allowed?.refund.reason])]
    .filter(Boolean)
    .join(' ');

  function actionOf(object: Billed): ReactNode {
    const { type, status, amount, amountRefunded, isOwn, payer } = object;
    // It may be for another of the payer's ids, so only the payer's page offers an action.
    if (!isOwn)
      return (
        type !== 'invoice' && (
          <span className="muted">
            See <Id of={payer} />
          </span>
        )
      );
    if (type === 'subscription')
      return (
        allowed?.cancel.available &&
        !ENDED.includes(status) && <Cancel object={object} detail={detail} />
      );
    const isRefundable = type !== 'invoice' && status === 'succeeded' && amount !== amountRefunded;
    return allowed?.refund.available && isRefundable && <Refund object={object} detail={detail} />;
  }

  return (
    <>
      <Card title="At Stripe" about={billed.length > 0 && offBecause}>
        <Table
          rows={billed}
          empty="No subscription, invoice or payment is known."
          columns={[
            ['Type', ({ type }) => sentence(type)],
            ['Id', ({ id }) => <Id of={id} />],
            ['For', ({ owners }) => owners.join(' or ')],
            ['Created', ({ createdAt }) => <Time at={createdAt} />],
            ['Amount', ({ amount, currency }) => money(amount, currency), 'number'],
            [
              'Status',
              (object) => (
                <>
                  <Badge of={object.status} /> <span className="muted">{remarkOn(object)}</span>
                </>
              ),
            ],
            ['Actions', actionOf, 'actions'],
          ]}
        />
      </Card>
      {stripeCustomers.map((customer) => (
        <Operations key={customer} customer={customer} />
      ))}
    </>
  );
}
