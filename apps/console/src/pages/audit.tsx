import type { ReactNode } from 'react';
import { useLocation } from 'wouter';
import { useSearch } from 'wouter/use-browser-location';
import { withQuery } from '../api.js';
import { DAY_MS, sentence } from '../format.js';
import { ACTIONS, AuditText } from '../parts/audit-text.js';
import { Field, onSubmitOf, Options, type Values } from '../parts/forms.js';
import { Card, Heading } from '../parts/layout.js';
import { PagedTable } from '../parts/table.js';
import { CustomerLink, Id, Time } from '../parts/values.js';
import { usePages } from '../queries.js';
import type { AuditEntry } from '../replies.js';

const ACTION_NAMES = Object.fromEntries(ACTIONS.map((action) => [action, sentence(action)]));

function Filters({ operator, action, customer, subject, from, to }: Values): ReactNode {
  const [path, navigate] = useLocation();
  return (
    <form className="filters" onSubmit={onSubmitOf((values) => navigate(withQuery(path, values)))}>
      <Field label="Who">
        <input name="operator" defaultValue={operator} />
      </Field>
      <Field label="Action">
        <select
          name="action"
          defaultValue={action}
          onChange={({ target }) => target.form!.requestSubmit()}
        >
          <Options of={{ '': 'Any', ...ACTION_NAMES }} />
        </select>
      </Field>
      <Field label="Customer">
        <input name="customer" defaultValue={customer} />
      </Field>
      <Field label="Subject">
        <input name="subject" defaultValue={subject} />
      </Field>
      <Field label="First day">
        <input name="from" type="date" max="9998-12-31" defaultValue={from} />
      </Field>
      <Field label="Last day">
        <input name="to" type="date" max="9998-12-31" defaultValue={to} />
      </Field>
      <div className="row">
        <button>Filter</button>
        <button type="reset" onClick={() => navigate(path)}>
          Clear
        </button>
      </div>
    </form>
  );
}

function startOfDay(day: string | undefined, daysLater = 0): string | null {
  return day ? new Date(Date.parse(day) + daysLater * DAY_MS).toJSON() : null;
}

export function AuditPage(): ReactNode {
  const search = useSearch();
  const filters: Values = Object.fromEntries(new URLSearchParams(search));
  const { operator, action, customer, subject, from, to } = filters;
  const query = {
    operator,
    action,
    customer,
    subject,
    from: startOfDay(from),
    to: startOfDay(to, 1),
  };
  return (
    <>
      <Heading
        title="Audit log"
        about="Every action, by the console, the API or the command line. It cannot be changed."
      />
      <Card title="Actions">
        <Filters key={search} {...filters} />
        <PagedTable
          pages={usePages<AuditEntry>('audit', query)}
          empty={search ? 'No action matches these filters.' : 'Nothing has been done yet.'}
          columns={[
            ['When', ({ at }) => <Time at={at} as="second" />],
            ['Who', (entry) => entry.operator],
            ['Action', (entry) => sentence(entry.action)],
            ['What', (entry) => <AuditText {...entry} />, 'prose'],
            ['Subject', (entry) => <Id of={entry.subject} />],
            ['Customer', (entry) => <CustomerLink id={entry.customer} />],
            ['Note', ({ note }) => note, 'prose'],
          ]}
        />
      </Card>
    </>
  );
}
