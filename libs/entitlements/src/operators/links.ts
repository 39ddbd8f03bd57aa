import { Injectable } from '@nestjs/common';
import { linkableIds, saveLinks, type LinkChange } from '@ledgerhook/customers';
import { addToGroup, ChoiceNeeded, Clock, distinct, type Transaction } from '@ledgerhook/platform';
import { AccessWriter } from '../access/access-writer.js';
import type { Source } from '../access/source.js';
import { loadSources } from '../access/sources.store.js';
import { givesAccess } from '../access/windows.js';
import { Policies } from '../policy/policies.js';
import { CustomerIds } from './customer-ids.js';
import type { MergeOffer } from './effect.js';
import { OperatorActions } from './operator-actions.js';
import { loadSuspensions } from './suspensions.js';

const NOTICES_MAX = 20;

export interface LinkOutcome {
  /** The Stripe ids that stand for at least one purchase. */
  matched: Set<string>;
  merges: MergeOffer[];
  notices: string[];
}

/** Lists each purchase under every Stripe id by which it can be linked. */
function purchasesByStripeId(sources: readonly Source[]): Map<string, Source[]> {
  const purchases = new Map<string, Source[]>();
  for (const source of sources.filter(({ type }) => type !== 'grant')) {
    const { id, payer, ownerHints } = source;
    for (const stripeId of distinct([
      ...linkableIds(id, ownerHints),
      payer,
      ownerHints.payerAccount,
    ]))
      addToGroup(purchases, stripeId, source);
  }
  return purchases;
}

export function hasTimeLeft({ windows }: Source, now: number): boolean {
  return windows.some(
    (window) =>
      (givesAccess(window) || window.reason === 'suspended') && (window.endsAt ?? Infinity) > now,
  );
}

/** Gives Stripe customers and purchases to the application's ids. Needs the apply lock. */
@Injectable()
export class CustomerLinks {
  constructor(
    private readonly access: AccessWriter,
    private readonly ids: CustomerIds,
    private readonly actions: OperatorActions,
    private readonly policies: Policies,
    private readonly clock: Clock,
  ) {}

  /** `payers` are the Stripe customers behind the linked objects, as far as those are known yet. */
  async save(
    tx: Transaction,
    links: readonly LinkChange[],
    payers: string[],
  ): Promise<LinkOutcome> {
    for (const target of distinct(links.map(({ customer }) => customer)))
      await this.ids.refuseContact(tx, target);
    const before = await loadSources(tx, [...links.map(({ stripeId }) => stripeId), ...payers]);
    await saveLinks(tx, links);
    const { sources } = await this.access.recompute(
      tx,
      before,
      'link:bulk',
      await this.policies.inForce(tx),
    );
    const purchasesOf = purchasesByStripeId([...sources.values()]);
    const notices = links.flatMap((link) => this.check(link, purchasesOf.get(link.stripeId) ?? []));
    const moves = before.flatMap(({ id, owner }) => {
      const into = sources.get(id)?.owner ?? null;
      return owner === null || into === null || owner === into ? [] : { customer: owner, into };
    });
    const merges = await this.worthMerging(tx, moves);
    for (const { customer, into } of merges)
      notices.push(
        `${customer} keeps its grants, adjusted credits and suspensions. Merge it into ${into} to move them too.`,
      );
    return { matched: new Set(purchasesOf.keys()), merges, notices: notices.slice(0, NOTICES_MAX) };
  }

  /** Refuses a link that moves none of what is running, and gives a notice for each that stays. */
  private check({ stripeId, customer }: LinkChange, purchases: Source[]): string[] {
    if (customer === null) return [];
    const running = purchases.filter((source) => hasTimeLeft(source, this.clock.nowSeconds()));
    const staying = running.filter(({ owner }) => owner !== customer);
    if (staying.length > 0 && staying.length === running.length) {
      throw new ChoiceNeeded(
        `Linking ${stripeId} would move nothing, because what it pays for names its own owner. Link the subscription or purchase itself`,
        staying.map(({ id }) => id).sort(),
      );
    }
    return staying.map(
      ({ id, owner }) => `${id} names its own owner, and stays with ${owner}. Link it to move it.`,
    );
  }

  private async worthMerging(tx: Transaction, moves: MergeOffer[]): Promise<MergeOffer[]> {
    const offers = [...new Map(moves.map((move) => [JSON.stringify(move), move])).values()];
    const losers = distinct(offers.map(({ customer }) => customer));
    const credits = await this.actions.readCredits(tx, losers);
    const holders = new Set([
      ...losers.filter((_, index) => Object.keys(credits[index]!.adjustedCredits).length > 0),
      ...(await loadSources(tx, losers)).flatMap((source) =>
        source.type === 'grant' && hasTimeLeft(source, this.clock.nowSeconds()) ? source.payer : [],
      ),
      ...(await loadSuspensions(tx, losers)).flatMap(({ customer, endsAt }) =>
        endsAt === null ? customer : [],
      ),
    ]);
    return offers.filter(({ customer }) => holders.has(customer));
  }
}
