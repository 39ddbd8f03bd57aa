import { useState, type ReactNode } from 'react';
import { route } from '../../api.js';
import { count, DAY_MS, sentence } from '../../format.js';
import { Card, Choice, Loaded } from '../../parts/layout.js';
import { LoadedTable, PagedTable } from '../../parts/table.js';
import { Badge, Id, Time } from '../../parts/values.js';
import { usePages, useRead } from '../../queries.js';
import type {
  CreditEntry,
  CreditLots,
  CreditReservations,
  CreditUsage,
  CustomerDetail,
} from '../../replies.js';
import { Chart, type Series } from '../overview/chart.js';

const VIEWS = ['ledger', 'lots', 'reservations'];

interface Day {
  at: string;
  used: number;
  overage: number;
}

function series(name: string, tone: string, valueOf: (day: Day) => number): Series<Day> {
  return {
    name,
    tone,
    valueOf,
    overall: (days) => days.reduce((sum, day) => sum + valueOf(day), 0),
  };
}

const USAGE = [
  series('From the balance', 'accent', ({ used, overage }) => used - overage),
  series('Overage', 'warn', ({ overage }) => overage),
];

/** The service leaves out the days without usage. */
function everyDay({ from, to, days }: CreditUsage): Day[] {
  const all: Day[] = [];
  for (let ms = Date.parse(from.slice(0, 10)); ms < Date.parse(to); ms += DAY_MS) {
    const at = new Date(ms).toISOString();
    all.push({ at, used: 0, overage: 0, ...days.find(({ day }) => at.startsWith(day)) });
  }
  return all;
}

const Holder = ({ of }: { of: string }): ReactNode => <Id of={of.replace(/^customer:/, '')} />;

function Entries({ path }: { path: string }): ReactNode {
  return (
    <PagedTable
      pages={usePages<CreditEntry>(`${path}/entries`, { limit: 10 })}
      empty="Nothing has been given or spent."
      columns={[
        ['When', ({ at }) => <Time at={at} />],
        ['What', ({ kind }) => sentence(kind)],
        ['Amount', ({ amount }) => `${amount > 0 ? '+' : ''}${count(amount)}`, 'number'],
        ['Held by', ({ holder }) => <Holder of={holder} />],
        ['Key or note', ({ reference }) => reference, 'prose'],
      ]}
    />
  );
}

function Lots({ path }: { path: string }): ReactNode {
  return (
    <LoadedTable
      query={useRead<CreditLots>(`${path}/lots`)}
      keyOf={({ key }) => key}
      empty="No credits have been given. Allowances are not lots."
      columns={[
        ['For', ({ kind }) => sentence(kind)],
        ['Held by', ({ holder }) => <Holder of={holder} />],
        ['Given', ({ given }) => count(given), 'number'],
        ['Taken back', ({ takenBack }) => count(takenBack), 'number'],
        ['Expired', ({ expired }) => count(expired), 'number'],
        ['Left', ({ remaining }) => count(remaining), 'number'],
        ['Expires', ({ expiresAt }) => (expiresAt ? <Time at={expiresAt} /> : 'Never')],
      ]}
    />
  );
}

function Reservations({ path }: { path: string }): ReactNode {
  return (
    <LoadedTable
      query={useRead<CreditReservations>(`${path}/reservations`)}
      empty="No reservation is open. Settled ones are in the ledger."
      columns={[
        ['Key', ({ key }) => key, 'prose'],
        ['Amount', ({ amount }) => count(amount), 'number'],
        ['State', ({ state }) => <Badge of={state} />],
        ['Expires', ({ expiresAt }) => <Time at={expiresAt} />],
      ]}
    />
  );
}

function OfName({ id, names }: { id: string; names: string[] }): ReactNode {
  const [name, setName] = useState(names[0]!);
  const [view, setView] = useState('ledger');
  const path = route`customers/${id}/credits/${name}`;
  return (
    <>
      <Card
        title="Ledger"
        about={name}
        actions={
          <>
            {names.length > 1 && <Choice label="Balance" options={names} state={[name, setName]} />}
            <Choice label="View" options={VIEWS} state={[view, setView]} />
          </>
        }
      >
        {view === 'ledger' && <Entries path={path} />}
        {view === 'lots' && <Lots path={path} />}
        {view === 'reservations' && <Reservations path={path} />}
      </Card>
      <Loaded query={useRead<CreditUsage>(`${path}/usage`)}>
        {(usage) => (
          <Chart
            title={`Usage of ${name}, last 30 days`}
            activity={{ data: everyDay(usage), bucketSeconds: DAY_MS / 1000 }}
            series={USAGE}
            kind="counts"
            format={count}
          />
        )}
      </Loaded>
    </>
  );
}

export function CreditLedger({ id, credits }: CustomerDetail): ReactNode {
  const names = credits.map(({ name }) => name);
  return names.length > 0 && <OfName key={names.join()} id={id} names={names} />;
}
