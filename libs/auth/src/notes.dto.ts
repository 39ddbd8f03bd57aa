import { NoteField } from '@ledgerhook/platform';

/** The body of an action that takes nothing but an optional reason. */
export class OptionalNote {
  @NoteField({ optional: true, description: 'Why, for the audit log.' }) note?: string;
}

/** The body of an action that takes nothing but its reason. */
export class RequiredNote {
  @NoteField() note!: string;
}
