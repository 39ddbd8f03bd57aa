import { Injectable } from '@nestjs/common';
import { loadBilledDetails } from '@ledgerhook/billing';
import type { Balance } from '@ledgerhook/client';
import { Credits } from '@ledgerhook/credits';
import { loadLinks, stripeIdsLinkedTo } from '@ledgerhook/customers';
import {
  CustomerIds,
  loadAccessDetail,
  loadSources,
  Policies,
  pricesPaidFor,
  type AccessDetail,
} from '@ledgerhook/entitlements';
import { Clock, Database, distinct } from '@ledgerhook/platform';
import { redactedFacts } from '@ledgerhook/stripe';
import { billedFor, type BilledObject } from './billed.js';
import { diagnose, type DiagnosisFacts, type Diagnostic } from './diagnosis.js';
import {
  isMirrored,
  loadBilledObjects,
  loadOpenNotices,
  loadStuckEvents,
} from './customer-detail.store.js';

export interface CustomerDetail extends Pick<
  AccessDetail,
  'entitlements' | 'sources' | 'customLimits' | 'suspensions'
> {
  id: string;
  stripeCustomers: string[];
  applicationIds: string[];
  /** The operators' links of its Stripe customers and purchases. */
  links: { stripeId: string; customer: string }[];
  /** Why its access is what it is. The likeliest cause of a complaint comes first. */
  findings: Diagnostic[];
  credits: (Balance & { name: string })[];
  billed: BilledObject[];
}

@Injectable()
export class CustomerDetails {
  constructor(
    private readonly database: Database,
    private readonly policies: Policies,
    private readonly credits: Credits,
    private readonly ids: CustomerIds,
    private readonly clock: Clock,
  ) {}

  async load(id: string): Promise<CustomerDetail> {
    const { database } = this;
    const access = await loadAccessDetail(database, this.policies, id, this.clock.nowMs());
    const { entitlements, sources, customLimits, suspensions } = access;
    const customer = await this.ids.load(database, id);
    const payers = distinct([
      id,
      ...customer.payers,
      ...sources.map(({ payer }) => payer),
      ...(await stripeIdsLinkedTo(database, [id])),
    ]);
    const subscriptions = sources.filter(({ type }) => type === 'subscription');
    const billed = await this.billedOf(
      id,
      payers,
      subscriptions.map((source) => source.id),
    );
    const stuckEvents = await loadStuckEvents(database, payers);
    const notices = await loadOpenNotices(database, [
      ...payers,
      ...[...sources, ...billed, ...billed.flatMap(({ refunds }) => refunds)].map(
        (object) => object.id,
      ),
    ]);
    const links = await loadLinks(database, [...payers, ...sources.map((source) => source.id)]);
    const isKnown = payers.length > 1 || (await isMirrored(database, id));
    const namesakes = isKnown || customer.isKnown ? [] : await this.ids.withContact(database, id);
    const contactOf = distinct(namesakes.flatMap((found) => [...found.owners, found.id]));
    const unmapped = await this.unmappedPricesOf(id);
    const credits = Object.entries(await this.credits.balances(id)).map(([name, balance]) => ({
      name,
      ...balance,
    }));
    return {
      id,
      stripeCustomers: payers.filter((payer) => payer.startsWith('cus_')),
      applicationIds: distinct([...sources.map(({ owner }) => owner), ...customer.owners]),
      findings: diagnose({ ...access, isKnown, contactOf, stuckEvents, notices, unmapped }),
      links: [...links].map(([stripeId, owner]) => ({ stripeId, customer: owner })),
      entitlements: { ...entitlements, overdue: redactedFacts(entitlements.overdue, null) },
      sources,
      customLimits,
      suspensions,
      credits,
      billed,
    };
  }

  private async billedOf(
    id: string,
    payers: string[],
    subscriptions: string[],
  ): Promise<BilledObject[]> {
    const rows = await loadBilledObjects(this.database, payers, subscriptions);
    if (rows.length === 0) return [];
    const details = await this.database.transaction((tx) =>
      loadBilledDetails(
        tx,
        rows.map((row) => row.id),
      ),
    );
    return billedFor(id, rows, details, await loadSources(this.database, payers));
  }

  /** The alerts cannot tell this: there is one for each price, and it names only the first buyer. */
  private async unmappedPricesOf(id: string): Promise<DiagnosisFacts['unmapped']> {
    const policy = await this.policies.inForce(this.database);
    return (await loadSources(this.database, [id])).flatMap(({ id: source, phases }) =>
      pricesPaidFor(phases)
        .filter((item) => !policy.planFor(item))
        .map(({ price }) => ({ source, price })),
    );
  }
}
