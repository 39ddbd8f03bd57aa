import { described, object, shapes } from '@ledgerhook/platform';
import { NO_REASONS, YES_REASONS } from '../access/spans.js';

const { text, flag, whole, moment, orNull, listOf, mapOf } = shapes;

const reason = { ...text, enum: [...YES_REASONS, ...NO_REASONS] };
const source = object({ type: text, id: text });
const validUntil = described(orNull(moment), 'When the answer next changes, unless news arrives.');

export const ANSWER = object({
  customer: text,
  feature: text,
  allowed: flag,
  reason,
  limit: described(orNull(whole), 'Null for an on/off or unlimited feature, or one not held.'),
  endsAt: described(orNull(moment), 'The end of unbroken access, leeway included; null for none.'),
  source: described(orNull(source), 'Of several, the one that lasts longest.'),
  underReview: described(flag, 'A payment behind this access is disputed.'),
  processing: described(flag, 'A payment is under way.'),
  validUntil,
});

export const ENTITLEMENTS = object({
  customer: text,
  at: moment,
  version: described(whole, 'Rises with every change of this customer’s windows.'),
  processing: flag,
  validUntil,
  features: mapOf(ANSWER),
  windows: described(
    listOf(
      object({
        plan: text,
        quantity: whole,
        startsAt: moment,
        endsAt: orNull(moment),
        reason,
        source,
        estimated: flag,
      }),
    ),
    'Those that have not ended by `at`.',
  ),
  overdue: orNull(
    object({
      amount: orNull(whole),
      currency: orNull(text),
      nextAttemptAt: orNull(moment),
      payUrl: orNull(text),
      source,
    }),
  ),
});
