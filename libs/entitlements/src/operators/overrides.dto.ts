import { IdField, IntegerField, NoteField, TimeField } from '@ledgerhook/platform';
import type { GrantContents } from './grant-contents.js';
import { AllowancesField, FeaturesField } from './limit-fields.js';

export class GrantRequest {
  @IdField() customer!: string;
  @IdField({ optional: true, description: 'Needed unless there are custom limits.' }) plan?: string;
  @IntegerField({ minimum: 1, optional: true, description: '1 if left out.' }) quantity = 1;
  @FeaturesField() features?: GrantContents['features'];
  @AllowancesField() allowances?: GrantContents['allowances'];

  @TimeField({ optional: true, nullable: true, description: 'Now, if left out.' })
  startsAt?: string | null;

  @TimeField({ optional: true, nullable: true, description: 'Never, if left out.' })
  endsAt?: string | null;

  @NoteField() note!: string;
}

export class ExtensionRequest {
  @TimeField() endsAt!: string;
  @NoteField() note!: string;
}

export class SuspensionRequest {
  @IdField() customer!: string;
  @NoteField() note!: string;
}
