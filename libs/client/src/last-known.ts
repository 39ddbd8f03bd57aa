import { RecentMap } from './recent-map.js';
import type { Answer, Check, ServiceAnswer, ServiceEntitlements } from './replies.js';

// With no policy file any name is a feature, so this needs a bound too.
const FEATURES_PER_CUSTOMER_MAX = 1000;

interface Known {
  answer: ServiceAnswer;
  quantity: number;
}

interface Memory {
  /** One for each feature, whatever the quantity, so that a newer no replaces every older yes. */
  answers: RecentMap<Known>;
  entitlements?: ServiceEntitlements;
}

export function hasEnded({ endsAt }: { endsAt: string | null }): boolean {
  return endsAt !== null && Date.parse(endsAt) <= Date.now();
}

function forQuantity({ answer, quantity }: Known, wanted: number): Omit<Answer, 'fallback'> {
  if (!answer.allowed && answer.reason !== 'over_limit') return answer;
  if (answer.limit !== null && wanted > answer.limit) {
    return { ...answer, allowed: false, reason: 'over_limit', endsAt: null };
  }
  if (answer.allowed && wanted <= quantity) return answer;
  // The remembered `endsAt` was for another quantity, so trust the limit only until `validUntil`.
  const reason = answer.allowed ? answer.reason : 'unreachable';
  return { ...answer, allowed: true, reason, endsAt: answer.validUntil };
}

/** What the service last said about the customers who were asked about most recently. */
export class LastKnown {
  private readonly customers: RecentMap<Memory>;

  constructor(customersMax: number) {
    this.customers = new RecentMap(customersMax);
  }

  rememberAnswer(answer: ServiceAnswer, quantity = 1): void {
    const { answers } = this.customers.get(answer.customer) ?? this.startMemory(answer.customer);
    const known = answers.get(answer.feature);
    if (known) Object.assign(known, { answer, quantity });
    else answers.set(answer.feature, { answer, quantity });
  }

  rememberEntitlements(entitlements: ServiceEntitlements): void {
    this.startMemory(entitlements.customer).entitlements = entitlements;
    for (const answer of Object.values(entitlements.features)) this.rememberAnswer(answer);
  }

  answer({ customer, feature, quantity = 1 }: Check): Answer | undefined {
    const known = this.customers.get(customer)?.answers.get(feature);
    const answer = known && forQuantity(known, quantity);
    return answer && !hasEnded(answer) ? { ...answer, fallback: 'last_known' } : undefined;
  }

  entitlements(customer: string): ServiceEntitlements | undefined {
    return this.customers.get(customer)?.entitlements;
  }

  private startMemory(customer: string): Memory {
    const memory = { answers: new RecentMap<Known>(FEATURES_PER_CUSTOMER_MAX) };
    this.customers.set(customer, memory);
    return memory;
  }
}
