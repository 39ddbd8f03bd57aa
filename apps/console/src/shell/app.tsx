import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Route, Switch } from 'wouter';
import { useParameter } from '../addresses.js';
import { currentOperator } from '../api.js';
import { sentence } from '../format.js';
import { AuditPage } from '../pages/audit.js';
import { CustomerPage } from '../pages/customer/customer.js';
import { CustomersPage } from '../pages/customers.js';
import { DeadLettersPage } from '../pages/dead-letters.js';
import { EventPage } from '../pages/event.js';
import { EventsPage } from '../pages/events.js';
import { ImportPage } from '../pages/import.js';
import { MessagesPage } from '../pages/messages.js';
import { MonthPage, MonthRowsPage } from '../pages/money/month.js';
import { PayoutsPage } from '../pages/money/payouts.js';
import { ObjectPage } from '../pages/object.js';
import { OverviewPage } from '../pages/overview/overview.js';
import { PolicyPage } from '../pages/policy.js';
import { ReconciliationPage, RunPage } from '../pages/reconciliation/runs.js';
import { SandboxPage } from '../pages/sandbox.js';
import { DialogHost } from '../parts/dialog-host.js';
import { Heading, Trouble } from '../parts/layout.js';
import { Toasts } from '../parts/toasts.js';
import { OPERATOR, useInstallation } from '../queries.js';
import { SearchBox } from './search-box.js';
import { Sidebar } from './sidebar.js';
import { SignIn } from './sign-in.js';

function Mode(): ReactNode {
  const { data } = useInstallation();
  const mode = data?.isSandbox ? 'sandbox' : data?.mode;
  return <span className="muted">{mode && `${sentence(mode)} mode · `}Times are UTC</span>;
}

function Pages(): ReactNode {
  const [id] = useParameter('id');
  // It brings the service's clock, which relative times need.
  const { data, error } = useInstallation();
  if (!data) return <Trouble error={error} />;
  return (
    <Switch key={id}>
      <Route path="/" component={OverviewPage} />
      <Route path="/customers" component={CustomersPage} />
      <Route path="/events" component={EventsPage} />
      <Route path="/dead-letters" component={DeadLettersPage} />
      <Route path="/messages" component={MessagesPage} />
      <Route path="/reconciliation" component={ReconciliationPage} />
      <Route path="/month" component={MonthPage} />
      <Route path="/month/rows" component={MonthRowsPage} />
      <Route path="/payouts" component={PayoutsPage} />
      <Route path="/import" component={ImportPage} />
      <Route path="/policy" component={PolicyPage} />
      <Route path="/audit" component={AuditPage} />
      {data.isSandbox && <Route path="/sandbox" component={SandboxPage} />}
      {id && (
        <>
          <Route path="/customer">
            <CustomerPage id={id} />
          </Route>
          <Route path="/event">
            <EventPage id={id} />
          </Route>
          <Route path="/object">
            <ObjectPage id={id} />
          </Route>
          <Route path="/run">
            <RunPage id={id} />
          </Route>
        </>
      )}
      <Route>
        <Heading title="There is no such page" about="Try the search box." />
      </Route>
    </Switch>
  );
}

export function App(): ReactNode {
  const {
    data: operator,
    isPending,
    error,
  } = useQuery({ queryKey: OPERATOR, queryFn: currentOperator, staleTime: Infinity });
  if (isPending) return null;
  if (!operator) return <SignIn trouble={error} />;
  return (
    <div className="shell">
      <a className="skip" href="#page">
        Skip to the page
      </a>
      <Sidebar {...operator} />
      <div className="workspace">
        <header className="top">
          <SearchBox />
          <Mode />
        </header>
        <main id="page" tabIndex={-1}>
          <Pages />
        </main>
      </div>
      <DialogHost />
      <Toasts />
    </div>
  );
}
