import { useQuery, type UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useParameter } from '../../addresses.js';
import { admin, withQuery, type Query } from '../../api.js';
import { count, counted, money, words } from '../../format.js';
import { CsvButton } from '../../parts/actions.js';
import { Card, Empty, Heading, Loaded } from '../../parts/layout.js';
import { Table } from '../../parts/table.js';
import { Id } from '../../parts/values.js';
import { useInstallation } from '../../queries.js';
import { MonthChart } from './month-chart.js';
import './money.css';
import type { Month, MonthFigure, MonthRows } from '../../replies.js';

type Labels = Partial<Record<MonthFigure, string>>;

const AT_STRIPE: Labels = {
  openingBalance: 'Opening balance',
  gross: 'Gross',
  fees: 'Fees',
  refunds: 'Refunds',
  disputes: 'Disputes',
  other: 'Other',
  paidOut: 'Payouts',
  closingBalance: 'Closing balance',
};
const AT_THE_BANK: Labels = {
  payouts: 'Arrived or due',
  missingAtBank: 'Due, but missing at the bank',
  inTransit: 'In transit',
  failedPayouts: 'Failed',
  unmatchedDeposits: 'Unmatched deposits',
  paidOutsideStripe: 'Paid outside Stripe',
};

function shifted(month: string, by: number): string {
  const first = new Date(`${month}-01`);
  first.setUTCMonth(first.getUTCMonth() + by);
  return first.toISOString().slice(0, 7);
}

function nameOf(month: string): string {
  return new Date(`${month}-01`).toLocaleDateString('en', {
    month: 'long',
    year: 'numeric',
    timeZone: 'UTC',
  });
}

function useMonth(): { month: string; today: string; choose: (month: string) => void } {
  const today = useInstallation().data!.now.slice(0, 10);
  const [asked, choose] = useParameter('month');
  return {
    month: /^20\d\d-(0[1-9]|1[0-2])$/.test(asked) ? asked : today.slice(0, 7),
    today,
    choose,
  };
}

/** Each load costs calls to Stripe, so it does not refresh while the page is open. */
function useOnce<Reply>(path: string, query: Query): UseQueryResult<Reply> {
  return useQuery({
    queryKey: ['month', path, query],
    queryFn: () => admin<Reply>(path, { query, isSlow: true }),
    staleTime: Infinity,
    gcTime: 0,
  });
}

function Figures({
  heading,
  labels,
  month,
  figures,
}: {
  heading: string;
  labels: Labels;
  month: string;
  figures: Month['currencies'][number];
}): ReactNode {
  const { currency } = figures;
  function amountOf(figure: MonthFigure): ReactNode {
    if (figures[figure] === null) return <span className="muted">Not known</span>;
    // The opening balance is the closing balance of the month before.
    const rows =
      figure === 'openingBalance'
        ? { month: shifted(month, -1), figure: 'closingBalance' }
        : { month, figure };
    return (
      <Link href={withQuery('/month/rows', { ...rows, currency })}>
        {money(figures[figure], currency)}
      </Link>
    );
  }
  return (
    <Table
      rows={Object.keys(labels) as MonthFigure[]}
      keyOf={(figure) => figure}
      columns={[
        [heading, (figure) => labels[figure]],
        ['Amount', amountOf, 'number'],
      ]}
    />
  );
}

function remarkOn({ source }: Month, figures: Month['currencies'][number]): string | undefined {
  if (source === 'events')
    return 'These figures come from events alone. Fees and balances need STRIPE_SECRET_KEY.';
  if (figures.closingBalance === null)
    return 'Stripe’s balance could not be read. Check that the key may read it, and load the page again.';
}

export function MonthPage(): ReactNode {
  const { month, today, choose } = useMonth();
  const figures = useOnce<Month>('month', { month });
  return (
    <>
      <Heading
        kind="Month"
        title={nameOf(month)}
        about="What came into Stripe’s balance, what left it, and what reached the bank."
        actions={
          <>
            <button onClick={() => choose(shifted(month, -1))}>Previous month</button>
            <button disabled={month >= today.slice(0, 7)} onClick={() => choose(shifted(month, 1))}>
              Next month
            </button>
            <CsvButton path="month" query={{ month }} />
          </>
        }
      />
      <Loaded query={figures}>
        {(loaded) =>
          loaded.currencies.length === 0 ? (
            <Card title="Figures">
              <Empty>No money moved in this month.</Empty>
            </Card>
          ) : (
            loaded.currencies.map((own) => (
              <Card
                key={own.currency}
                title={own.currency.toUpperCase()}
                about={remarkOn(loaded, own)}
              >
                <MonthChart {...own} today={today} />
                <div className="month-body">
                  <Figures heading="At Stripe" labels={AT_STRIPE} month={month} figures={own} />
                  <Figures heading="At the bank" labels={AT_THE_BANK} month={month} figures={own} />
                </div>
              </Card>
            ))
          )
        }
      </Loaded>
    </>
  );
}

export function MonthRowsPage(): ReactNode {
  const { month } = useMonth();
  const [currency] = useParameter('currency');
  const [figure] = useParameter('figure');
  const query = { month, currency, figure };
  const rows = useOnce<MonthRows>('month/rows', query);
  const label =
    { ...AT_STRIPE, ...AT_THE_BANK, closingBalance: 'Changes to the balance' }[figure] ?? 'Rows';
  return (
    <>
      <Heading
        kind={nameOf(month)}
        title={`${label} in ${currency.toUpperCase()}`}
        about={<Link href={withQuery('/month', { month })}>Back to the month</Link>}
        actions={<CsvButton path="month/rows" query={query} />}
      />
      <Loaded query={rows}>
        {({ data, count: all, sum }) => (
          <Card
            title="Rows"
            about={`${money(sum, currency)} in ${counted(all, 'row')}.${all > data.length ? ` These are the first ${count(data.length)}, and the CSV has them all.` : ''}`}
          >
            <Table
              rows={data}
              empty="There are none."
              columns={[
                ['Day', ({ day }) => day],
                ['For', ({ id, source }) => <Id of={source ?? id} />],
                ['Kind', ({ category }) => category && words(category)],
                ['Amount', ({ amount }) => money(amount, currency), 'number'],
              ]}
            />
          </Card>
        )}
      </Loaded>
    </>
  );
}
