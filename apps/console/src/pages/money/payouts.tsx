import type { ReactNode } from 'react';
import { useParameter } from '../../addresses.js';
import { money, words } from '../../format.js';
import { CsvButton } from '../../parts/actions.js';
import { Card, Choice, Heading, unlessAll } from '../../parts/layout.js';
import { PagedTable } from '../../parts/table.js';
import { Badge, Id } from '../../parts/values.js';
import { usePages } from '../../queries.js';
import type { BankLine, Payout } from '../../replies.js';
import { lineText, MatchActions } from './match-actions.js';
import { StatementUpload } from './statement-upload.js';
import { Statements } from './statements.js';

const MATCHES = ['all', 'matched', 'proposed', 'awaiting', 'ambiguous', 'missing'];

function atTheBank(payout: Payout): ReactNode {
  const { bankMatch, matchedBy, bankLines } = payout;
  return (
    <>
      <Badge of={bankMatch} />{' '}
      {matchedBy && (
        <span className="muted">
          by {matchedBy === 'amount' ? 'payer and amount' : words(matchedBy)}
        </span>
      )}
      {bankLines.map((line) => (
        <small key={line.id} className="bank-line">
          {lineText(line, payout)}
        </small>
      ))}
    </>
  );
}

function contentsOf({ totals, currency, itemisation, itemisationNote }: Payout): ReactNode {
  if (!totals) return <span className="muted">{itemisationNote ?? 'Not itemised yet.'}</span>;
  const { net: _, ...parts } = totals;
  const sums = Object.entries(parts).filter(([, sum]) => sum !== 0);
  return (
    <span className="muted">
      {itemisation === 'mismatch' && <Badge of="mismatch" />}{' '}
      {sums.map(([name, sum]) => `${name}\u00a0${money(sum, currency).split(' ')[0]}`).join(', ')}
    </span>
  );
}

export function PayoutsPage(): ReactNode {
  const match = useParameter('match', 'all');
  const query = { bankMatch: unlessAll(match[0]) };
  return (
    <>
      <Heading
        title="Payouts"
        about="What Stripe paid out, and whether the bank shows it."
        actions={<StatementUpload />}
      />
      <Card
        title="From Stripe"
        actions={
          <>
            <CsvButton path="payouts" query={query} />
            <Choice label="At the bank" options={MATCHES} state={match} />
          </>
        }
      >
        <PagedTable
          pages={usePages<Payout>('payouts', query)}
          empty={query.bankMatch ? `No payout is ${query.bankMatch}.` : 'No payout is known yet.'}
          columns={[
            ['Arrives', ({ arrivalDate }) => arrivalDate],
            ['Payout', ({ id }) => <Id of={id} />],
            ['Amount', ({ amount, currency }) => money(amount, currency), 'number'],
            [
              'At Stripe',
              ({ status, failureCode }) => (
                <>
                  <Badge of={status} /> {failureCode && words(failureCode)}
                </>
              ),
            ],
            ['At the bank', atTheBank, 'prose'],
            ['Holds', contentsOf, 'prose'],
            ['Actions', (payout) => <MatchActions {...payout} />, 'actions'],
          ]}
        />
      </Card>
      <Card title="Deposits that match no payout">
        <PagedTable
          pages={usePages<BankLine>('unmatched-deposits')}
          empty="There are none."
          columns={[
            ['Day', ({ day }) => day],
            ['Amount', ({ amount, currency }) => money(amount, currency), 'number'],
            ['Text', ({ text }) => text, 'prose'],
          ]}
        />
      </Card>
      <Statements />
    </>
  );
}
