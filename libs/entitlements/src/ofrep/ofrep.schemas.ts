import { described, object, shapes } from '@ledgerhook/platform';
import { NO_REASONS, YES_REASONS } from '../access/spans.js';
import { ERROR_CODES } from './failure.js';

const { text, flag, whole, moment, listOf } = shapes;

export const EVALUATION_REQUEST = object({
  context: {
    ...object({
      targetingKey: described(text, 'A Stripe customer id, or your own id for the customer.'),
      quantity: described(whole, 'The total wanted.'),
    }),
    required: ['targetingKey'],
    additionalProperties: true,
  },
});

export const FLAG = object({
  key: text,
  value: described(flag, 'Whether the customer may use the feature.'),
  reason: { ...text, enum: ['TARGETING_MATCH'] },
  metadata: {
    ...object({
      reason: { ...text, enum: [...YES_REASONS, ...NO_REASONS] },
      limit: whole,
      endsAt: moment,
      underReview: flag,
      processing: flag,
    }),
    required: ['reason', 'underReview', 'processing'],
  },
});

export const FLAGS = object({ flags: listOf(FLAG) });

const failure = { errorCode: { ...text, enum: [...ERROR_CODES] }, errorDetails: text };
export const FLAGS_FAILURE = object(failure);
export const FLAG_FAILURE = object({ key: text, ...failure });
