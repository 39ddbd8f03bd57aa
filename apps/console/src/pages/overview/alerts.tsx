import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { route } from '../../api.js';
import { NoteDialog } from '../../parts/actions.js';
import { Card } from '../../parts/layout.js';
import { Notices, Paged } from '../../parts/table.js';
import { Badge, CustomerLink, Id, Time } from '../../parts/values.js';
import { usePages } from '../../queries.js';
import type { Alert } from '../../replies.js';

/** Where the causes of an alert about the service are shown. Any other alert links to its subject. */
const CAUSES: Partial<Record<Alert['kind'], [text: string, href: string]>> = {
  bad_signatures: ['Refused deliveries, by cause', '/events'],
  webhooks_silent: ['The latest events', '/events'],
  live_events_at_test: ['Ignored events', '/events?state=ignored'],
  inbox_backlog: ['Pending events', '/events?state=pending'],
  dead_events: ['Dead letters, by cause', '/dead-letters'],
  outbox_backlog: ['Pending messages', '/messages?state=pending'],
  dead_deliveries: ['Dead letters, by cause', '/dead-letters'],
  open_differences: ['Open differences', '/reconciliation'],
  reconciliation_overdue: ['The latest runs', '/reconciliation'],
  access_repaired: ['Repaired differences', '/reconciliation?state=repaired'],
};

function OpenAlert({
  id,
  kind,
  isUrgent,
  title,
  message,
  advice,
  subject,
  customer,
  raisedAt,
}: Alert): ReactNode {
  const causes = CAUSES[kind];
  return (
    <>
      <i className={isUrgent ? 'dot bad' : 'dot warn'} />
      <div>
        <p>
          <strong>{title}</strong> {isUrgent && <Badge of="urgent" />}{' '}
          <span className="muted">
            <Time at={raisedAt} as="relative" />
          </span>
        </p>
        <p>{message}</p>
        <p className="muted">{advice}</p>
        <p className="row">
          {causes && <Link href={causes[1]}>{causes[0]}</Link>}
          <CustomerLink id={customer} />
          {!causes && subject !== customer && /^[a-z]+_.*[A-Z\d]/.test(subject) && (
            <Id of={subject} />
          )}
        </p>
      </div>
      <NoteDialog
        label="Resolve"
        openTo="support"
        title={`Resolve “${title}”`}
        about="This only closes the alert. It does not fix the cause."
        path={route`alerts/${id}/resolve`}
        done="The alert is resolved."
      />
    </>
  );
}

export function Alerts(): ReactNode {
  return (
    <Card title="Needs a person">
      <Paged pages={usePages<Alert>('alerts', { limit: 10 })}>
        {(alerts) => (
          <Notices rows={alerts} empty="No alert is open.">
            {(alert) => <OpenAlert {...alert} />}
          </Notices>
        )}
      </Paged>
    </Card>
  );
}
