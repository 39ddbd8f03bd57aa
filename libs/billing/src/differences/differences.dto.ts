import { ChoiceField, ExportQuery, Field, NoteField, ROW_ID } from '@ledgerhook/platform';
import { DIFFERENCE_STATES, type Difference } from './difference.entity.js';

export class DifferencesQuery extends ExportQuery {
  @ChoiceField(DIFFERENCE_STATES, { optional: true })
  state?: Difference['state'];

  @Field(
    { type: 'integer' },
    'the id of a run',
    (id) => typeof id === 'string' && ROW_ID.test(id),
    {
      optional: true,
      description: 'The id of the run that found them.',
    },
  )
  reconciliation?: string;
}

export class DismissDifferenceRequest {
  @NoteField() note!: string;
}
