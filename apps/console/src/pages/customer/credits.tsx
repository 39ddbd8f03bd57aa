import type { ReactNode } from 'react';
import { count } from '../../format.js';
import { Card } from '../../parts/layout.js';
import { Table } from '../../parts/table.js';
import { Time } from '../../parts/values.js';
import type { CustomerDetail } from '../../replies.js';
import { AdjustCredits } from './overrides.js';

type Balance = CustomerDetail['credits'][number];

function Breakdown(balance: Balance): ReactNode {
  const { credits, allowanceTotal, allowanceUsed, resetsAt, reserved, overage, debt, expiring } =
    balance;
  return (
    <div className="muted">
      {resetsAt && (
        <div>
          {count(allowanceUsed)} of{' '}
          {allowanceTotal === null
            ? 'an unlimited allowance'
            : `an allowance of ${count(allowanceTotal)}`}{' '}
          used. It resets <Time at={resetsAt} as="relative" />.
        </div>
      )}
      {resetsAt && credits > 0 && <div>{count(credits)} in credits.</div>}
      {expiring && (
        <div>
          {count(expiring.amount)} expire <Time at={expiring.at} as="relative" />.
        </div>
      )}
      {reserved > 0 && <div>{count(reserved)} reserved.</div>}
      {overage > 0 && <div>{count(overage)} of overage.</div>}
      {debt > 0 && <div>{count(debt)} owed, since a payment went back.</div>}
    </div>
  );
}

export function Credits({ id, credits }: CustomerDetail): ReactNode {
  return (
    credits.length > 0 && (
      <Card title="Credits">
        <Table
          rows={credits}
          keyOf={({ name }) => name}
          columns={[
            ['Name', ({ name }) => name],
            [
              'Balance',
              ({ balance }) => (balance === null ? 'Unlimited' : count(balance)),
              'number',
            ],
            ['Details', (balance) => <Breakdown {...balance} />, 'prose'],
            ['Actions', ({ name }) => <AdjustCredits customer={id} name={name} />, 'actions'],
          ]}
        />
      </Card>
    )
  );
}
