import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { addressOf } from '../../addresses.js';
import { post, route } from '../../api.js';
import { count, counted, sentence } from '../../format.js';
import { ActionDialog, NoteDialog } from '../../parts/actions.js';
import { Field, Options, NoteField } from '../../parts/forms.js';
import { Card, Empty, Facts, Heading, Loaded } from '../../parts/layout.js';
import { PagedTable } from '../../parts/table.js';
import { Badge, CustomerLink, Time } from '../../parts/values.js';
import { useInstallation, usePages, useRead } from '../../queries.js';
import type { Page, Run, Status } from '../../replies.js';
import { Differences } from './differences.js';

const NO_KEY = 'Reading from Stripe needs STRIPE_SECRET_KEY.';
const SCOPES = { recent: 'What is recent or unsettled', full: 'Everything' };

const isRunning = ({ state }: Run): boolean => state === 'running';

export function useWhyNotReadable(): string | null {
  return useInstallation().data?.hasStripeKey === false ? NO_KEY : null;
}

function Scope({ scope, customer, dryRun }: Run): ReactNode {
  return (
    <>
      {customer ? <CustomerLink id={customer} /> : sentence(scope)}
      {dryRun && ', dry run'}
    </>
  );
}

function StartRun(): ReactNode {
  const [, navigate] = useLocation();
  return (
    <ActionDialog
      label="Reconcile now"
      openTo="finance"
      style="primary"
      unavailable={useWhyNotReadable()}
      title="Reconcile with Stripe"
      confirm="Start"
      act={async ({ scope, dryRun, note }) => {
        const { id } = await post<{ id: number }>('reconciliations', {
          scope,
          note,
          dryRun: Boolean(dryRun),
        });
        navigate(addressOf.run(id));
      }}
    >
      <Field label="Compare">
        <select name="scope">
          <Options of={SCOPES} />
        </select>
      </Field>
      <label className="row">
        <input type="checkbox" name="dryRun" /> Dry run: record the differences, and repair nothing
      </label>
      <NoteField isOptional />
    </ActionDialog>
  );
}

function CancelRun({ id, scope }: Run): ReactNode {
  const importing = ' Lookups say processing until an import or a full run has ended.';
  return (
    <NoteDialog
      label="Cancel run"
      openTo="finance"
      title={`Cancel run ${id}`}
      about={`What it has repaired so far stays repaired.${scope === 'import' ? importing : ''}`}
      confirm="Cancel the run"
      path={route`reconciliations/${id}/cancel`}
      done="The run is canceled."
    />
  );
}

function foundBy({ differences }: Run): string {
  return `${count(differences.repaired)} repaired, ${count(differences.open)} open`;
}

export function LastRun(): ReactNode {
  const lastGood = useRead<Status>('status').data?.lastReconciledAt;
  const whyNot = useWhyNotReadable();
  return (
    <Card title="Last reconciliation" actions={<Link href="/reconciliation">All runs</Link>}>
      <Loaded query={useRead<Page<Run>>('reconciliations', { limit: 20 })}>
        {({ data }) => {
          const run = data.find(({ customer }) => customer === null) ?? data[0];
          if (!run) return <Empty>None has run yet. {whyNot}</Empty>;
          return (
            <Facts
              of={{
                Run: (
                  <span className="row">
                    <Link href={addressOf.run(run.id)}>No. {run.id}</Link>{' '}
                    <span>
                      <Scope {...run} />
                    </span>{' '}
                    <Badge of={run.state} />
                    <Time at={run.finishedAt} as="relative" />
                  </span>
                ),
                Compared: counted(run.objects, 'object'),
                Differences: foundBy(run),
                'Last good run':
                  (run.state !== 'completed' || run.dryRun) &&
                  (lastGood ? <Time at={lastGood} as="relative" /> : 'None'),
              }}
            />
          );
        }}
      </Loaded>
    </Card>
  );
}

export function ReconciliationPage(): ReactNode {
  const whyNot = useWhyNotReadable();
  return (
    <>
      <Heading
        title="Reconciliation"
        about="Where we and Stripe, or Stripe and the bank, did not agree."
        actions={<StartRun />}
      />
      <Differences shownFirst="open" />
      <Card title="Runs">
        <PagedTable
          pages={usePages<Run>('reconciliations', { limit: 10 }, isRunning)}
          empty={`None has run yet. ${whyNot ?? ''}`}
          columns={[
            ['Run', ({ id }) => <Link href={addressOf.run(id)}>No. {id}</Link>],
            ['Asked for', ({ requestedAt }) => <Time at={requestedAt} />],
            ['Scope', (run) => <Scope {...run} />],
            [
              'State',
              ({ state, waiting }) => (
                <>
                  <Badge of={state} /> {waiting && 'waiting for Stripe'}
                </>
              ),
            ],
            ['Objects', ({ objects }) => count(objects), 'number'],
            ['Calls', ({ calls }) => count(calls), 'number'],
            ['Differences', foundBy],
          ]}
        />
      </Card>
    </>
  );
}

export function RunPage({ id }: { id: string }): ReactNode {
  const lines = (texts: string[]): ReactNode =>
    texts.length > 0 && texts.map((text) => <p key={text}>{text}</p>);
  return (
    <>
      <Heading kind="Reconciliation" title={`Run ${id}`} />
      <Loaded query={useRead<Run>(route`reconciliations/${id}`, undefined, isRunning)}>
        {(run) => (
          <>
            <Card title="How it stands" actions={isRunning(run) && <CancelRun {...run} />}>
              <Facts
                of={{
                  State: <Badge of={run.state} />,
                  Progress: isRunning(run) && (
                    <span className="row">
                      <progress value={run.steps.done} max={run.steps.all || 1} />{' '}
                      {run.doing ?? 'waiting for its turn'}
                    </span>
                  ),
                  Waiting: run.waiting,
                  Scope: <Scope {...run} />,
                  'Asked for': <Time at={run.requestedAt} as="second" />,
                  Finished: run.finishedAt && <Time at={run.finishedAt} as="second" />,
                  Compared: `${counted(run.objects, 'object')} in ${counted(run.calls, 'call')}`,
                  'Calls in 30 days': `${count(run.budget.used)} of ${count(run.budget.allowed)}`,
                  Differences: foundBy(run),
                  'Left out': lines(run.leftOut),
                  Notes: lines(run.notes),
                }}
              />
            </Card>
            <Differences key={run.state} shownFirst="all" run={run.id} />
          </>
        )}
      </Loaded>
    </>
  );
}
