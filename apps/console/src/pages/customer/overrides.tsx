import type { ReactNode } from 'react';
import { admin, post, route } from '../../api.js';
import { count, counted, DAY_MS } from '../../format.js';
import { ActionButton } from '../../parts/actions.js';
import { ChangeDialog } from '../../parts/change-dialog.js';
import { Field, TimeField, utc } from '../../parts/forms.js';
import type { CustomerDetail, Effect, Erasure, Run } from '../../replies.js';
import { settled } from '../../waiting.js';
import { useWhyNotReadable } from '../reconciliation/runs.js';

const EXTENSION_MS = 7 * DAY_MS;

interface Props {
  detail: CustomerDetail;
  style?: 'primary';
}

export function Sync({ detail: { id: customer }, style }: Props): ReactNode {
  async function sync(): Promise<string> {
    const { id } = await post<{ id: number }>('reconciliations', { customer });
    const run = await settled(
      () => admin<Run>(route`reconciliations/${id}`),
      ({ state }) => state !== 'running',
    );
    if (run.state === 'running') return `Run ${id} is still fetching from Stripe.`;
    if (run.state !== 'completed')
      throw new Error(`The sync is ${run.state}. ${run.leftOut[0] ?? ''}`);
    return `Compared ${counted(run.objects, 'object')} with Stripe, and repaired ${count(run.differences.repaired)}.`;
  }
  return (
    <ActionButton
      label="Sync from Stripe"
      openTo={['support', 'finance']}
      style={style}
      unavailable={useWhyNotReadable()}
      act={sync}
    />
  );
}

export function ExtendGrace({
  detail: { sources, entitlements },
  subscription,
}: Props & { subscription: string }): ReactNode {
  const extensions = sources.filter((source) => source.extends === subscription);
  const ends = entitlements.windows
    .filter(({ source, reason }) =>
      source.id === subscription
        ? reason === 'grace'
        : extensions.some(({ id }) => id === source.id),
    )
    .map(({ endsAt }) => Date.parse(endsAt!));
  const proposed = new Date(Math.max(Date.parse(entitlements.at), ...ends) + EXTENSION_MS);

  return (
    <ChangeDialog
      label="Extend grace"
      openTo="support"
      title="Extend the grace period"
      about="The customer keeps the subscription’s plans until then, whatever Stripe does. If the customer pays, nothing counts twice."
      confirm="Extend"
      path={route`subscriptions/${subscription}/extend-grace`}
      body={({ endsAt }) => ({ endsAt: utc(endsAt) })}
      done={() => 'The grace period is extended.'}
    >
      <TimeField
        label="Until"
        name="endsAt"
        required
        defaultValue={proposed.toISOString().slice(0, 19)}
      />
    </ChangeDialog>
  );
}

export function Revoke({ id }: { id: string }): ReactNode {
  return (
    <ChangeDialog
      label="Revoke"
      openTo="support"
      title="Revoke this grant"
      about="It ends now. Purchases are not affected."
      isDangerous
      method="DELETE"
      path={route`grants/${id}`}
      done={() => 'The grant has ended.'}
    />
  );
}

export function Suspend({ detail: { id: customer, suspensions } }: Props): ReactNode {
  return (
    <ChangeDialog
      label="Suspend"
      openTo="support"
      unavailable={
        suspensions.some((held) => held.customer === customer) ? 'It is suspended already.' : null
      }
      title={`Suspend ${customer}`}
      about="It keeps only the default plan until the suspension is lifted. Stripe goes on billing."
      isDangerous
      path="suspensions"
      body={() => ({ customer })}
      done={() => `${customer} is suspended.`}
    />
  );
}

export function Lift({ id }: { id: string }): ReactNode {
  return (
    <ChangeDialog
      label="Lift"
      openTo="support"
      style="primary"
      title="Lift this suspension"
      method="DELETE"
      path={route`suspensions/${id}`}
      done={() => 'The suspension is lifted.'}
    />
  );
}

export function AdjustCredits({ customer, name }: { customer: string; name: string }): ReactNode {
  return (
    <ChangeDialog<{ balance: number | null; effect: Effect }>
      label="Adjust"
      openTo="support"
      title={`Adjust ${name}`}
      path={route`customers/${customer}/credits/${name}/adjustments`}
      body={({ amount }) => ({ amount: Number(amount) })}
      done={(_, { balance }) =>
        `The balance of ${name} is now ${balance === null ? 'unlimited' : count(balance)}.`
      }
    >
      <Field label="Amount" hint="A negative one takes credits away.">
        <input name="amount" type="number" required />
      </Field>
    </ChangeDialog>
  );
}

function erasureText({ pending, awaitingKey }: Erasure): string {
  if (awaitingKey > 0)
    return `The erasure cannot finish until PAYLOAD_ENCRYPTION_KEY has the key to ${counted(awaitingKey, 'event')} again.`;
  return pending > 0
    ? 'The erasure has begun, and a worker will finish it.'
    : 'Its personal data is erased.';
}

export function Erase({ detail: { id } }: Props): ReactNode {
  return (
    <ChangeDialog<Erasure>
      label="Erase"
      style="danger"
      title="Erase personal data"
      about="It is removed permanently, from later events too. Access and the money facts stay."
      isDangerous
      path={route`customers/${id}/erase`}
      confirmation={id}
      leavesAccess
      done={(_, erasure) => erasureText(erasure)}
    >
      <Field label={`Type ${id} to confirm`}>
        <input name="confirmation" required autoComplete="off" />
      </Field>
    </ChangeDialog>
  );
}
