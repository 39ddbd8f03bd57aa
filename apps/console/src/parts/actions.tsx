import { useMutation, type UseMutationResult } from '@tanstack/react-query';
import { useEffect, useId, useRef, useState, type ReactNode } from 'react';
import type { Effect, Linked } from '../replies.js';
import { may, type OpenTo } from '../roles.js';
import { useDialog } from './dialog-host.js';
import {
  complaintsAbout,
  FieldErrors,
  NoteField,
  onSubmitOf,
  placeErrors,
  WrongFields,
  type Values,
} from './forms.js';
import { Preview, type PreviewOf } from './preview.js';
import { Trouble } from './layout.js';
import { downloadCsv, post, type Query } from '../api.js';

export interface Trigger {
  label: string;
  style?: 'primary' | 'danger';
  /** Other roles do not see the button. Left out, it is for admins. */
  openTo?: OpenTo;
  /** Why it cannot be done. */
  unavailable?: string | null;
}

export interface Outcome {
  message: string;
  /** What the application's lookup now answers. */
  effect?: Effect;
  /** What a link left behind on ids that lost a purchase. */
  merges?: Linked['merges'];
}

/** It resolves to what the operator is told. */
type Told = Promise<Outcome | string | void>;

/** Ignores a start while it runs. `isPending` cannot do that, since it lags behind a double click. */
function useAction<Input>(
  act: (input: Input) => Told,
  hasNoDialog: boolean,
): Pick<UseMutationResult, 'isPending' | 'error'> & { start: (input: Input) => void } {
  const isRunning = useRef(false);
  const { mutate, isPending, error } = useMutation({
    mutationKey: ['action'],
    mutationFn: async (input: Input): Promise<Outcome | void> => {
      const told = await act(input);
      return typeof told === 'string' ? { message: told } : told;
    },
    onSettled: () => {
      isRunning.current = false;
    },
    meta: { hasNoDialog },
  });
  function start(input: Input): void {
    if (isRunning.current) return;
    isRunning.current = true;
    mutate(input);
  }
  return { start, isPending, error };
}

// A `disabled` button cannot get the focus, so a keyboard user would never see the reason.
function Button({
  label,
  style,
  openTo,
  unavailable,
  isBusy,
  onClick,
}: Trigger & { isBusy?: boolean; onClick: () => void }): ReactNode {
  if (!may(openTo)) return null;
  const isOff = Boolean(unavailable) || isBusy;
  return (
    <button
      type="button"
      className={style}
      aria-disabled={isOff}
      aria-busy={isBusy}
      title={unavailable ?? undefined}
      onClick={isOff ? undefined : onClick}
    >
      {label}
    </button>
  );
}

/** For actions that are safe to repeat, and so need no confirmation. */
export function ActionButton({ act, ...trigger }: Trigger & { act: () => Told }): ReactNode {
  const { start, isPending } = useAction<void>(act, true);
  return <Button {...trigger} isBusy={isPending} onClick={() => start()} />;
}

export function CsvButton({ path, query }: { path: string; query: Query }): ReactNode {
  return <ActionButton label="CSV" openTo="viewer" act={() => downloadCsv(path, query)} />;
}

interface Form {
  title: string;
  about?: ReactNode;
  /** The label of the button that acts. With null, the dialog only shows something. */
  confirm: string | null;
  /** Disables the confirm button. */
  isNotReady?: boolean;
  isDangerous?: boolean;
  preview?: PreviewOf;
  /** `key` stays the same for as long as the dialog is open. */
  act: (values: Values, form: FormData, key: string) => Told;
  children?: ReactNode;
}

export function Dialog({
  title,
  about,
  confirm,
  isNotReady,
  isDangerous,
  preview,
  act,
  children,
  onClose,
}: Form & { onClose: () => void }): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  // A page that came over plain HTTP has no `randomUUID`.
  const [key] = useState(() => `console-${crypto.getRandomValues(new Uint32Array(4)).join('-')}`);
  const [form, setForm] = useState<HTMLFormElement | null>(null);
  useEffect(() => dialog.current?.showModal(), []);
  // A field's error goes away once the field is changed.
  const [edited, setEdited] = useState<string[]>([]);
  const { start, isPending, error } = useAction(async ([values, data]: [Values, FormData]) => {
    setEdited([]);
    const complaints = complaintsAbout(form!);
    if (Object.keys(complaints).length > 0) throw new WrongFields(complaints);
    const told = await act(values, data, key);
    dialog.current?.close();
    return told;
  }, false);
  useEffect(() => form?.querySelector<HTMLElement>('[aria-invalid]')?.focus(), [error, form]);
  const { byField, rest } = placeErrors(error, form);
  for (const name of edited) delete byField[name];
  const isOff = isPending || isNotReady;
  return (
    // The dialog stays open during its request, so that it can show a failure.
    <dialog
      ref={dialog}
      aria-labelledby={titleId}
      onClose={onClose}
      onCancel={(event) => isPending && event.preventDefault()}
    >
      <form
        ref={setForm}
        className="form"
        noValidate
        onChange={({ target }) => error && setEdited([...edited, target.name])}
        onSubmit={onSubmitOf((...given) => isOff || start(given))}
      >
        <h2 id={titleId}>{title}</h2>
        {about && <p className="muted">{about}</p>}
        <FieldErrors value={byField}>{children}</FieldErrors>
        {preview && form && <Preview form={form} of={preview} />}
        <Trouble error={rest} />

        <footer className="row">
          <button type="button" disabled={isPending} onClick={() => dialog.current?.close()}>
            Close
          </button>
          {confirm && (
            <button
              className={isDangerous ? 'primary danger' : 'primary'}
              aria-disabled={isOff}
              aria-busy={isPending}
            >
              {confirm}
            </button>
          )}
        </footer>
      </form>
    </dialog>
  );
}

/** The dialog exists only while it is open, so each opening starts afresh. */
export function Opens({
  children,
  ...trigger
}: Trigger & { children: (onClose: () => void) => ReactNode }): ReactNode {
  return <Button {...trigger} onClick={useDialog(children)} />;
}

/** Without `confirm`, the button that acts has the label of the one that opened the dialog. */
export type Opened = Omit<Form, 'confirm'> & Partial<Pick<Form, 'confirm'>>;

export function ActionDialog({
  label,
  style,
  openTo,
  unavailable,
  confirm = label,
  ...form
}: Trigger & Opened): ReactNode {
  return (
    <Opens label={label} style={style} openTo={openTo} unavailable={unavailable}>
      {(onClose) => <Dialog {...form} confirm={confirm} onClose={onClose} />}
    </Opens>
  );
}

/** For an action that takes nothing but a note. */
export function NoteDialog({
  path,
  query,
  done,
  ...dialog
}: Trigger & Omit<Opened, 'act'> & { path: string; query?: Query; done: string }): ReactNode {
  return (
    <ActionDialog {...dialog} act={({ note }) => post(path, { note }, { query }).then(() => done)}>
      <NoteField />
    </ActionDialog>
  );
}
