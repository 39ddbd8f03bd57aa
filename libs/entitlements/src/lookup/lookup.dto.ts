import { ApiPropertyOptional } from '@nestjs/swagger';
import type { Check } from '@ledgerhook/client';
import { IdField, IntegerField, ListField } from '@ledgerhook/platform';
import { CHECKS_MAX } from './read-lookup.js';

// These only describe the requests. read-lookup.ts checks them.

export class EntitlementsQuery {
  @ApiPropertyOptional({ type: String, format: 'date-time', description: 'Now, if left out.' })
  at?: Date;
}

export const QUANTITY = { optional: true, description: 'The total wanted; 1 if left out.' };

export class FeatureQuery extends EntitlementsQuery {
  @IntegerField({ ...QUANTITY, inQuery: true }) quantity?: number;
}

class CheckRequest implements Check {
  @IdField() customer!: string;
  @IdField() feature!: string;
  @IntegerField(QUANTITY) quantity?: number;
}

export class ChecksRequest {
  @ListField(CheckRequest, { maxItems: CHECKS_MAX }) checks!: CheckRequest[];
}

export class ChangesQuery {
  @IdField({
    optional: true,
    description: 'From the last reply. Without it, the reply is a reset.',
  })
  cursor?: string;

  @IdField({
    optional: true,
    description: 'A random id, by which a sandbox waits for this client.',
  })
  follower?: string;
}
