import type { ReactNode } from 'react';
import { useParameter } from '../addresses.js';
import type { Query } from '../api.js';
import { count } from '../format.js';
import { CsvButton } from '../parts/actions.js';
import { SelectFilter } from '../parts/forms.js';
import { Card, Heading } from '../parts/layout.js';
import { PagedTable } from '../parts/table.js';
import { Badge, CustomerLink, Time } from '../parts/values.js';
import { useInstallation, usePages } from '../queries.js';
import type { ListedCustomer } from '../replies.js';

const REASONS = {
  subscribed: 'Subscribed',
  trial: 'On trial',
  grace: 'In grace',
  renewing: 'Awaiting renewal',
  purchase: 'Bought once',
  grant: 'Granted',
  default: 'Without a plan',
  processing: 'Payment under way',
  payment_failed: 'Payment failed',
  canceled: 'Canceled',
  expired: 'Expired',
  paused: 'Paused',
  refunded: 'Refunded',
  disputed: 'Disputed',
  suspended: 'Suspended',
};

const PERIODS = { this: 'This month', last: 'Last month' };

/** Calendar months, in UTC and by the service's clock. */
function boundsOf(period: string, now: Date): Query {
  const month = (offset: number): string =>
    new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + offset)).toISOString();
  if (period === 'this') return { from: month(0) };
  return period === 'last' ? { from: month(-1), to: month(0) } : {};
}

function Plans({ of }: { of: ListedCustomer['plans'] }): ReactNode {
  return of.map(({ plan, quantity, reason, startsAt }, index) => (
    <div key={index} className="row">
      {plan}
      {quantity > 1 && ` × ${count(quantity)}`}
      <Badge of={reason} />
      {startsAt && (
        <span className="muted">
          {reason === 'subscribed' ? 'period from' : 'since'} <Time at={startsAt} />
        </span>
      )}
    </div>
  ));
}

export function CustomersPage(): ReactNode {
  const { plans, now } = useInstallation().data!;
  const plan = useParameter('plan');
  const reason = useParameter('reason');
  const period = useParameter('since');
  const query = { plan: plan[0], reason: reason[0], ...boundsOf(period[0], new Date(now)) };
  const isFiltered = Object.values(query).some(Boolean);
  return (
    <>
      <Heading
        title="Customers"
        about="Everyone who has or had a purchase or a grant. To find one by e-mail address or name, use the search box."
      />
      <Card title="By id" actions={<CsvButton path="customers" query={query} />}>
        <div className="filters">
          {plans && (
            <SelectFilter
              label="Plan"
              options={Object.fromEntries(plans.map(({ name }) => [name, name]))}
              state={plan}
            />
          )}
          <SelectFilter label="Reason" options={REASONS} state={reason} />
          <SelectFilter label="Since" options={PERIODS} state={period} />
        </div>
        <PagedTable
          pages={usePages<ListedCustomer>('customers', query)}
          empty={
            isFiltered ? 'No customer matches.' : 'Nobody has bought or been granted a plan yet.'
          }
          columns={[
            ['Customer', ({ id }) => <CustomerLink id={id} />],
            [
              'Paid by',
              ({ stripeCustomers }) =>
                stripeCustomers.map((id) => (
                  <div key={id}>
                    <CustomerLink id={id} />
                  </div>
                )),
            ],
            ['Has', (customer) => <Plans of={customer.plans} />],
            ['Ended or pending', ({ inactivePlans }) => <Plans of={inactivePlans} />],
          ]}
        />
      </Card>
    </>
  );
}
