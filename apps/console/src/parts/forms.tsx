import {
  cloneElement,
  createContext,
  isValidElement,
  use,
  useId,
  type InputHTMLAttributes,
  type ReactNode,
  type SubmitEvent,
} from 'react';
import { Refused } from '../api.js';

/** The trimmed text of each field; one that was left empty is undefined. */
export type Values = Partial<Record<string, string>>;

/** A sentence for each field that is wrong, by the name of its input. */
type Sentences = Partial<Record<string, string>>;

export const FieldErrors = createContext<Sentences>({});

/** Thrown by an action, it shows each sentence beside its field. */
export class WrongFields extends Error {
  constructor(readonly sentences: Sentences) {
    super(Object.values(sentences).join(' '));
  }
}

export function valuesOf(form: FormData): Values {
  const texts = [...form].flatMap(([name, value]) =>
    typeof value === 'string' && value.trim() ? [[name, value.trim()]] : [],
  );
  return Object.fromEntries(texts) as Values;
}

export function onSubmitOf(
  handle: (values: Values, form: FormData) => void,
): (event: SubmitEvent<HTMLFormElement>) => void {
  return (event) => {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    handle(valuesOf(form), form);
  };
}

function complaintAbout(input: HTMLInputElement): string | null {
  const { validity, type, min, max } = input;
  const isTime = type.startsWith('date');
  if (isTime && validity.badInput) return 'Fill in every part of the date.';
  if (validity.badInput || validity.stepMismatch) return 'This must be a whole number.';
  if (validity.valueMissing || (input.required && input.value.trim() === '')) {
    if (type === 'checkbox') return 'Tick the box to confirm.';
    return ['radio', 'file', 'select-one'].includes(type) ? 'Choose one.' : 'Fill this in.';
  }
  if (validity.rangeUnderflow) return `This must be ${min} or ${isTime ? 'later' : 'more'}.`;
  if (validity.rangeOverflow) return `This must be ${max} or ${isTime ? 'earlier' : 'less'}.`;
  return validity.valid ? null : input.validationMessage;
}

/** What is wrong with a form, as far as the attributes of its inputs can tell. */
export function complaintsAbout(form: HTMLFormElement): Sentences {
  const inputs = [...form.querySelectorAll<HTMLInputElement>('input, select, textarea')];
  return Object.fromEntries(
    inputs.flatMap((input) => {
      const complaint = input.willValidate && complaintAbout(input);
      return complaint ? [[input.name, complaint]] : [];
    }),
  );
}

function withPlainTimes(sentence: string): string {
  return sentence.replaceAll(/(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)(\.\d+)?Z/g, '$1 $2 UTC');
}

/** Splits a failure into sentences that have a field in this form, and the `rest`. */
export function placeErrors(
  error: Error | null,
  form: HTMLFormElement | null,
): { byField: Sentences; rest: Error | null } {
  const inputs = [...(form?.querySelectorAll<HTMLInputElement>('.field [name]') ?? [])];
  const ofService = error instanceof Refused ? (error.problem.errors ?? []) : [];
  const sentences =
    error instanceof WrongFields
      ? Object.entries(error.sentences)
      : ofService.map(({ field, message }) => [field, withPlainTimes(message)] as const);
  const byField: Sentences = {};
  const unplaced = [];
  for (const [path, sentence] of sentences) {
    // The input `stripeId` is sent as `links.0.stripeId`.
    const input = inputs.find(({ name }) => path === name || path.endsWith(`.${name}`));
    if (input) byField[input.name] = sentence;
    else unplaced.push(sentence);
  }
  if (sentences.length > 0 && unplaced.length === 0) return { byField, rest: null };
  return { byField, rest: error instanceof WrongFields ? new Error(unplaced.join(' ')) : error };
}

export function Field({
  label,
  hint,
  children,
}: {
  label: string;
  hint?: string;
  children: ReactNode;
}): ReactNode {
  const errorId = useId();
  const input = isValidElement<InputHTMLAttributes<HTMLElement>>(children) ? children : null;
  const error = use(FieldErrors)[input?.props.name ?? ''];
  return (
    <div className="field">
      <label>
        <span>{label}</span>
        {input && error
          ? cloneElement(input, { 'aria-invalid': true, 'aria-describedby': errorId })
          : children}
      </label>
      {error && (
        <small id={errorId} className="field-error" role="alert">
          {error}
        </small>
      )}
      {hint && <small className="muted">{hint}</small>}
    </div>
  );
}

export function Options({ of }: { of: Record<string, string> }): ReactNode {
  return Object.entries(of).map(([value, label]) => (
    <option key={value} value={value}>
      {label}
    </option>
  ));
}

/** A time in UTC. `utc` turns its value into one for the API. */
export function TimeField({
  label,
  hint,
  ...input
}: { label: string; hint?: string } & InputHTMLAttributes<HTMLInputElement>): ReactNode {
  return (
    <Field label={`${label} (UTC)`} hint={hint}>
      <input type="datetime-local" step={1} max="9999-12-31T23:59:59" {...input} />
    </Field>
  );
}

export function utc(typed: string | undefined): string | undefined {
  return typed && new Date(`${typed}Z`).toISOString();
}

export function NoteField({ isOptional }: { isOptional?: boolean }): ReactNode {
  return (
    <Field
      label="Note"
      hint={`${isOptional ? 'Optional. ' : ''}Why, for the audit log. It is kept permanently, so leave out personal details.`}
    >
      <input name="note" required={!isOptional} maxLength={2000} autoComplete="off" />
    </Field>
  );
}

/** A filter that applies at once. Its first choice is "Any". */
export function SelectFilter({
  label,
  options,
  state: [value, choose],
}: {
  label: string;
  options: Record<string, string>;
  state: [string, (value: string) => void];
}): ReactNode {
  return (
    <Field label={label}>
      <select value={value} onChange={({ target }) => choose(target.value)}>
        <option value="">Any</option>
        <Options of={options} />
      </select>
    </Field>
  );
}
