import type { Answer } from '../lookup/answers.js';

export interface Flag {
  key: string;
  value: boolean;
  reason: 'TARGETING_MATCH';
  metadata: Record<string, string | number | boolean>;
}

/** A no is a value, not an error: on an error the caller would use its own default. */
export function flagOf(answer: Answer): Flag {
  const { feature, allowed, reason, limit, endsAt, underReview, processing } = answer;
  return {
    key: feature,
    value: allowed,
    reason: 'TARGETING_MATCH',
    // The protocol has no null.
    metadata: {
      reason,
      ...(limit !== null && { limit }),
      ...(endsAt !== null && { endsAt }),
      underReview,
      processing,
    },
  };
}
