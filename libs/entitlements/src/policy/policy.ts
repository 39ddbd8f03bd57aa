import { DAY_SECONDS, HOUR_SECONDS } from '@ledgerhook/platform';
import type { Priced } from '../access/terms.js';
import type { AccessRules, FeatureValue, PolicyDocument } from './policy-schema.js';

const DEFAULT_ACCESS: AccessRules = {
  renewalLeeway: 24 * HOUR_SECONDS,
  grace: 7 * DAY_SECONDS,
  invoicedGrace: 30 * DAY_SECONDS,
  collectionPaused: 'paid_period',
  subscriptionRefund: 'keep',
  openDispute: 'review',
};

export interface Plan {
  name: string;
  addOn: boolean;
  /** Only those that it gives. */
  features: ReadonlyMap<string, Exclude<FeatureValue, false>>;
  access: AccessRules;
}

/** Without a document, each Stripe product is a plan with one feature, both named by its id. */
export class Policy {
  readonly customerKey: string | null;
  readonly defaultPlan: Plan | null;
  readonly features = new Set<string>();
  private readonly plans = new Map<string, Plan>();
  private readonly plansByStripeId = new Map<string, Plan>();

  constructor(
    readonly generation: number,
    readonly document: PolicyDocument | null,
  ) {
    for (const [name, written] of Object.entries(document?.plans ?? {})) {
      const features = new Map<string, Exclude<FeatureValue, false>>();
      for (const [feature, value] of Object.entries(written.features)) {
        this.features.add(feature);
        if (value !== false) features.set(feature, value);
      }
      const access = { ...DEFAULT_ACCESS, ...document?.access, ...written.access };
      const plan = { name, addOn: written.addOn, features, access };
      this.plans.set(name, plan);
      for (const id of written.stripe) this.plansByStripeId.set(id, plan);
    }
    this.customerKey = document?.customerKey ?? null;
    this.defaultPlan = document?.defaultPlan === undefined ? null : this.plan(document.defaultPlan);
  }

  plan(name: string): Plan | null {
    if (this.document) return this.plans.get(name) ?? null;
    return { name, addOn: false, features: new Map([[name, true]]), access: DEFAULT_ACCESS };
  }

  planFor({ price, lookupKey, product }: Priced): Plan | null {
    if (!this.document) return this.plan(product ?? price);
    const plans = this.plansByStripeId;
    return plans.get(price) ?? plans.get(lookupKey ?? '') ?? plans.get(product ?? '') ?? null;
  }

  names(feature: string): boolean {
    return !this.document || this.features.has(feature);
  }
}
