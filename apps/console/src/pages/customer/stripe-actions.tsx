import { useRef, type ReactNode } from 'react';
import { minorUnits } from '../../../../../libs/bank/src/money.js';
import { post, Refused, route } from '../../api.js';
import { money } from '../../format.js';
import { ActionDialog } from '../../parts/actions.js';
import { Field, NoteField, Options } from '../../parts/forms.js';
import type { Dossier, StripeOperation } from '../../replies.js';

export type Billed = Dossier['billed'][number];

/**
 * Keeps one idempotency key until an answer says what became of it, over closing the dialog too, so
 * that a second click or a retry after a lost answer is the same operation.
 */
function useOperation(path: string): (json: object) => Promise<StripeOperation> {
  const key = useRef<string>(null);
  return async (json) => {
    // randomUUID is missing on a page that is served without TLS.
    key.current ??= crypto.getRandomValues(new Uint32Array(4)).join('-');
    const operation = await post<StripeOperation>(path, json, {
      headers: { 'idempotency-key': key.current },
    }).catch((error: unknown) => {
      if (error instanceof Refused && (error.status === 0 || error.status >= 500)) {
        throw new Error(
          `${error.message} It may have been carried out: sending it again as it stands is safe.`,
        );
      }
      throw error;
    });
    key.current = null;
    if (operation.state === 'failed') throw new Error(operation.error ?? 'Stripe refused.');
    return operation;
  };
}

const STILL_PENDING = 'Stripe has not answered yet. It is stored, and will be done once.';

export function Cancel({ id }: Billed): ReactNode {
  const cancel = useOperation(route`subscriptions/${id}/cancel`);
  return (
    <ActionDialog
      label="Cancel"
      title="Cancel this subscription at Stripe"
      about={`${id}. Nothing is refunded.`}
      confirm="Cancel the subscription"
      isDangerous
      act={async ({ when, note }) => {
        const { state } = await cancel({ when, note });
        if (state === 'pending') return STILL_PENDING;
        return when === 'now'
          ? 'The subscription is canceled.'
          : 'The subscription ends with its period.';
      }}
    >
      <Field label="When">
        <select name="when">
          <Options of={{ period_end: 'At the end of the period', now: 'Now' }} />
        </select>
      </Field>
      <NoteField />
    </ActionDialog>
  );
}

function amountOf(typed: string, currency: string): number {
  const [, whole, fraction = ''] = /^(\d+)(?:\.(\d+))?$/.exec(typed) ?? [];
  const amount = whole && minorUnits(whole, fraction, currency);
  if (!amount)
    throw new Error(
      `The amount must be digits, with a point before any decimals that ${currency.toUpperCase()} has.`,
    );
  return amount;
}

export function Refund({ id, amount, amountRefunded, currency }: Billed): ReactNode {
  const refund = useOperation(route`payments/${id}/refund`);
  const left = amount === null ? '' : `: ${money(amount - (amountRefunded ?? 0), currency)}`;
  return (
    <ActionDialog
      label="Refund"
      title="Refund this payment at Stripe"
      about={`${id}. A refund cannot be taken back.`}
      confirm="Refund"
      isDangerous
      act={async ({ typed, note }) => {
        const done = await refund({ amount: typed && amountOf(typed, currency!), note });
        return done.state === 'pending'
          ? STILL_PENDING
          : `${money(done.amount, done.currency)} is refunded.`;
      }}
    >
      {currency && (
        <Field
          label={`Amount in ${currency.toUpperCase()}`}
          hint={`Empty for all that is left${left}.`}
        >
          <input name="typed" inputMode="decimal" autoComplete="off" />
        </Field>
      )}
      <NoteField />
    </ActionDialog>
  );
}
