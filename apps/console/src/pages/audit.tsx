import type { ReactNode } from 'react';
import { sentence } from '../format.js';
import { Card, Heading } from '../parts/layout.js';
import { PagedTable } from '../parts/table.js';
import { CustomerLink, Details, Id, Time } from '../parts/values.js';
import { usePages } from '../queries.js';
import type { AuditEntry } from '../replies.js';

export function AuditPage(): ReactNode {
  return (
    <>
      <Heading
        title="Audit log"
        about="Every action, by the console, the API or the command line. It cannot be changed."
      />
      <Card title="Actions">
        <PagedTable
          pages={usePages<AuditEntry>('audit')}
          empty="Nothing has been done yet."
          columns={[
            ['When', ({ at }) => <Time at={at} as="second" />],
            ['Who', ({ operator }) => operator],
            ['Action', ({ action }) => sentence(action)],
            ['Subject', ({ subject }) => <Id of={subject} />],
            ['Customer', ({ customer }) => <CustomerLink id={customer} />],
            [
              'Note',
              ({ note, detail }) => (
                <>
                  {note} <Details of={detail} />
                </>
              ),
              'prose',
            ],
          ]}
        />
      </Card>
    </>
  );
}
