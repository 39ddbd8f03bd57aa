import type { ReactNode } from 'react';
import { admin, Refused } from '../api.js';
import type { Effect, Linked } from '../replies.js';
import { ActionDialog, type Opened, type Outcome, type Trigger } from './actions.js';
import { EffectView } from './effect.js';
import { NoteField, WrongFields, type Values } from './forms.js';

const NO_CHANGE = 'The request is recorded, but it changed nothing for the application.';

interface Change<Reply> extends Trigger, Omit<Opened, 'act' | 'preview'> {
  /** A route that takes `dryRun` and a note, and replies with an `effect`. */
  path: string;
  method?: 'POST' | 'DELETE';
  /** The request's body, apart from the note. */
  body?: (values: Values) => object;
  done: (values: Values, reply: Reply) => string;
  onSuccess?: () => void;
  /** It is not meant to change a lookup, so `done` is said even if none changes. */
  leavesAccess?: boolean;
  isNoteOptional?: boolean;
  /** What the operator must type into the input named `confirmation`. */
  confirmation?: string;
}

function explainRepeat(error: unknown): never {
  if (!(error instanceof Refused) || error.status !== 422) throw error;
  throw new Error(
    'Your earlier request succeeded, so this one was not made. Close this, and see “History” below.',
  );
}

/** The dialog of an action on a customer. It shows a dry run as the form is filled in, and then the effect. */
export function ChangeDialog<Reply extends { effect: Effect; merges?: Linked['merges'] }>({
  path,
  method = 'POST',
  body,
  done,
  onSuccess,
  leavesAccess,
  isNoteOptional,
  confirmation,
  children,
  ...dialog
}: Change<Reply>): ReactNode {
  async function preview(values: Values): Promise<ReactNode> {
    const json = { ...body?.(values), note: 'A dry run' };
    const { effect } = await admin<Reply>(path, { method, json, query: { dryRun: true } });
    return <EffectView {...effect} />;
  }

  async function act(values: Values, _: FormData, key: string): Promise<Outcome> {
    if (values.confirmation !== confirmation?.trim())
      throw new WrongFields({ confirmation: 'That is not this customer’s id.' });
    const json = { ...body?.(values), note: values.note };
    const headers = { 'idempotency-key': key };
    const reply = await admin<Reply>(path, { method, json, headers }).catch(explainRepeat);
    onSuccess?.();
    const { effect, merges } = reply;
    const message = leavesAccess || effect.changed > 0 ? done(values, reply) : NO_CHANGE;
    return { message, effect, merges };
  }

  return (
    <ActionDialog {...dialog} preview={preview} act={act}>
      {children}
      <NoteField isOptional={isNoteOptional} />
    </ActionDialog>
  );
}
