import { Injectable } from '@nestjs/common';
import { Alerts } from '@ledgerhook/alerts';
import { loadLinks, linkableIds } from '@ledgerhook/customers';
import { Outbox } from '@ledgerhook/outbox';
import { byId, Clock, distinct, flatMap, groupBy, type Transaction } from '@ledgerhook/platform';
import { Settings } from '@ledgerhook/settings';
import equal from 'fast-deep-equal';
import { awaitGaps, loadMissedSince } from '../downtime/listening.store.js';
import { lastSilentLoss } from '../downtime/silent-loss.js';
import { AccessCache } from '../lookup/access-cache.js';
import { presentMoment } from '../lookup/access-timeline.js';
import { loadSuspensions } from '../operators/suspensions.js';
import type { Policy } from '../policy/policy.js';
import { changesAccess, customersOf, decideAccess, type SourceChange } from './decide.js';
import { loadCustomerAccess, saveDecisions } from './decisions.store.js';
import { pricesIn } from './lookup-keys.js';
import { loadLookupKeys } from './lookup-keys.store.js';
import {
  accountsOf,
  emptyUpdate,
  withOwners,
  withSources,
  withUpdates,
  withWindows,
  type CustomerUpdate,
} from './next-sources.js';
import { hasPass, requeuedPasses } from './passes.js';
import {
  customerIdsOf,
  customerOf,
  reviewMoment,
  sourcesByCustomer,
  underPolicy,
  type Source,
} from './source.js';
import { loadSources, savePastPhases, saveSources } from './sources.store.js';
import { strangersIn } from './strangers.js';
import { trialsToEnd } from './trials.js';
import { unmappedPriceAlerts } from './unmapped-prices.js';

export interface Recorded {
  /** Those of the payers, as they are now. */
  sources: Map<string, Source>;
  /** The operators' links of the payers and their sources. */
  links: Map<string, string>;
  /** Those whose windows changed. */
  changedPayers: Set<string>;
  /** The ids of the sources that a buyer has attached to an owner for whom someone else pays. */
  strangers: Set<string>;
}

/** Every method needs the apply lock. */
@Injectable()
export class AccessWriter {
  constructor(
    private readonly alerts: Alerts,
    private readonly outbox: Outbox,
    private readonly cache: AccessCache,
    private readonly settings: Settings,
    private readonly clock: Clock,
  ) {}

  async record(
    tx: Transaction,
    updates: readonly CustomerUpdate[],
    policy: Policy,
  ): Promise<Recorded> {
    if (updates.length === 0)
      return {
        sources: new Map(),
        links: new Map(),
        changedPayers: new Set(),
        strangers: new Set(),
      };
    const updateOf = byId(updates);
    const loaded = await loadSources(tx, [...updateOf.keys()]);
    const stored = byId(loaded.filter(({ payer }) => updateOf.has(payer)));
    const { drafts, past, rewritten } = withUpdates(stored, updates);
    const { sources, links } = await this.derive(tx, drafts, updateOf, policy);

    const requeued = await this.requeuePasses(tx, stored, sources, policy);
    const ofOthers = requeued.filter(({ payer }) => !updateOf.has(payer));
    if (ofOthers.length > 0) {
      // A pass that someone else paid for has moved, so start again with those payers included.
      const evidence = distinct(flatMap(updates, (update) => update.evidence));
      const payers = distinct(ofOthers.map(({ payer }) => payer));
      const more = payers.map((id) => emptyUpdate(id, evidence));
      return this.record(tx, [...updates, ...more], policy);
    }
    for (const source of requeued) sources.set(source.id, source);

    const changes = [...sources.values()]
      .map((after) => ({
        before: stored.get(after.id),
        after,
        evidence: updateOf.get(after.payer)!.evidence,
        isHistory: updateOf.get(after.payer)!.isHistory,
      }))
      .filter(({ before, after }) => !equal(before, after));
    const changesOf = groupBy(
      flatMap(changes, (change) => customersOf(change).map((customer) => ({ customer, change }))),
      ({ customer }) => customer,
    );
    const referred = distinct(
      [...sources.values()].map(({ owner, ownerHints }) =>
        owner === ownerHints.clientReference ? owner : null,
      ),
    );
    // An owner may also have sources that someone else pays for.
    const others = await loadSources(
      tx,
      distinct([...changesOf.keys(), ...referred]).filter((id) => !updateOf.has(id)),
    );
    const all = [...byId([...loaded, ...others, ...sources.values()]).values()];
    // Start again with the ended trials included, so that one message covers both trial and purchase.
    const endedTrials = trialsToEnd(all, policy);
    if (endedTrials.length > 0) return this.record(tx, withSources(updates, endedTrials), policy);

    const now = this.clock.nowSeconds();
    await saveSources(
      tx,
      changes.map(({ after }) => ({ source: after, reviewAt: reviewMoment(after, policy, now) })),
    );
    await savePastPhases(tx, rewritten, past);
    const priceAlerts = unmappedPriceAlerts(changes, policy);
    await this.alerts.resolve(tx, priceAlerts.resolved, this.clock.now());
    await this.alerts.raise(tx, priceAlerts.raised, this.clock.now());

    await this.decide(
      tx,
      [...changesOf.keys()],
      all,
      (id) => changesOf.get(id)!.map(({ change }) => change),
      policy,
    );
    const ownedBy = groupBy(all, ({ owner }) => owner);
    const strangers = referred.flatMap((owner) => strangersIn(ownedBy.get(owner)!, policy));
    return {
      sources,
      links,
      strangers: new Set(strangers.map(({ id }) => id)),
      changedPayers: new Set(changes.filter(changesAccess).map(({ after }) => after.payer)),
    };
  }

  /** Finds the owners and suspensions of these sources again, and of all that their payers pay for. */
  recompute(
    tx: Transaction,
    sources: readonly Source[],
    cause: string,
    policy: Policy,
  ): Promise<Recorded> {
    const payers = distinct(sources.map(({ payer }) => payer));
    const updates = payers.map((id) => emptyUpdate(id, [cause]));
    return this.record(tx, updates, policy);
  }

  /** For customers one of whose windows has opened or expired by time alone. */
  async recordPassingTime(tx: Transaction, customers: string[], policy: Policy): Promise<void> {
    await this.decide(tx, customers, await loadSources(tx, customers), () => [], policy);
  }

  /** Finds each source's owner, by the operators' links too, and then its suspensions. */
  private async derive(
    tx: Transaction,
    drafts: Map<string, Source>,
    updateOf: Map<string, CustomerUpdate>,
    policy: Policy,
  ): Promise<Pick<Recorded, 'sources' | 'links'>> {
    const links = await loadLinks(tx, [
      ...updateOf.keys(),
      ...accountsOf(drafts, updateOf).values(),
      ...flatMap(drafts.values(), ({ id, ownerHints }) => linkableIds(id, ownerHints)),
    ]);
    const keys = await loadLookupKeys(
      tx,
      pricesIn(flatMap(drafts.values(), ({ phases }) => phases)),
    );
    const owned = withOwners(drafts, updateOf, { links, keys }, policy);
    const suspensions = await loadSuspensions(tx, distinct(flatMap(owned, customerIdsOf)));
    const suspensionsOf = groupBy(suspensions, ({ customer }) => customer);
    return {
      sources: byId(owned.map((source) => withWindows(source, suspensionsOf, policy))),
      links,
    };
  }

  /** An owner's passes share one queue, whoever paid for each. */
  private async requeuePasses(
    tx: Transaction,
    before: Map<string, Source>,
    after: Map<string, Source>,
    policy: Policy,
  ): Promise<Source[]> {
    const passes = [...before.values(), ...after.values()].filter((one) => hasPass(one, policy));
    if (passes.length === 0) return [];
    const holders = new Set(passes.map(customerOf));
    const all = byId([...(await loadSources(tx, [...holders])), ...after.values()]);
    const held = [...all.values()].filter((source) => holders.has(customerOf(source)));
    return requeuedPasses(held, policy);
  }

  /**
   * From when on webhooks may have been missed. It is null without a Stripe key, since we could not ask
   * for them. Only a batch in which access ran out with no event needs the query.
   */
  private async missedSince(tx: Transaction, sourcesOfEach: Source[][]): Promise<number | null> {
    if (this.settings.stripeKey === null) return null;
    const now = this.clock.nowSeconds();
    const hasSilentLoss = sourcesOfEach.some(
      (own) => lastSilentLoss(own, presentMoment(own, now)) > -Infinity,
    );
    return hasSilentLoss ? loadMissedSince(tx, now) : null;
  }

  private async decide(
    tx: Transaction,
    customers: string[],
    sources: Source[],
    changesOf: (customer: string) => SourceChange[],
    policy: Policy,
  ): Promise<void> {
    if (customers.length === 0) return;
    const now = this.clock.now();
    const sourcesOf = sourcesByCustomer(sources.map((source) => underPolicy(source, policy)));
    const stored = byId(await loadCustomerAccess(tx, customers));
    const missedSince = await this.missedSince(tx, [...sourcesOf.values()]);
    const decided = customers.map((id) => {
      const own = sourcesOf.get(id) ?? [];
      return decideAccess(id, stored.get(id), own, changesOf(id), policy, now, missedSince);
    });
    if (decided.some(({ awaitsStripe }) => awaitsStripe)) await awaitGaps(tx);
    await saveDecisions(
      tx,
      decided.map(({ access }) => access),
      distinct(decided.map(({ decision }) => decision)),
      now,
    );
    await this.outbox.write(tx, distinct(decided.map(({ message }) => message)), now);
    tx.afterCommit(() => this.cache.changed(customers));
  }
}
