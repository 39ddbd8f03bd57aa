import { ConflictException, Injectable, NotFoundException } from '@nestjs/common';
import type { OwnerHints } from '@ledgerhook/customers';
import { nextVersion } from '@ledgerhook/outbox';
import {
  Clock,
  distinct,
  isoFromSeconds,
  type Transaction,
  InvalidFields,
} from '@ledgerhook/platform';
import { AccessWriter } from '../access/access-writer.js';
import { extendedBy, graceToExtend, isPlainGrant } from '../access/extensions.js';
import { grantUpdate, newSourceId, underPolicy } from '../access/source.js';
import { loadSource, loadSources } from '../access/sources.store.js';
import type { Phase } from '../access/phases.js';
import { isTrial } from '../access/trials.js';
import { presentMoment } from '../lookup/access-timeline.js';
import { Policies } from '../policy/policies.js';
import type { Policy } from '../policy/policy.js';
import { CustomerSuspension, endSuspension, loadSuspensions } from './suspensions.js';
import { CustomerIds, type Customer } from './customer-ids.js';
import { checkContents, limitsOf, type GrantContents } from './grant-contents.js';
import { hasTimeLeft } from './links.js';
import { emptyUpdate } from '../access/next-sources.js';

export interface Grant extends GrantContents {
  customer: string;
  startsAt: number;
  endsAt: number | null;
}

function granted(startsAt: number, plans: { plan: string; quantity: number }[]): Phase {
  const items = plans.map(({ plan, quantity }) => ({
    plan,
    quantity,
    price: plan,
    product: null,
    lookupKey: null,
    through: startsAt,
  }));
  return { startsAt, estimated: false, standing: 'grant', items, stopsAt: null };
}

/** It names no plan, so that afterwards a lookup gives the subscription's own reason for refusing. */
function endOfExtension(at: number): Phase {
  return { ...granted(at, []), standing: 'expired' };
}

/**
 * Operators' grants and suspensions. Stripe knows nothing of them, and no event undoes them. Every
 * method needs the apply lock, which `OperatorActions` takes.
 */
@Injectable()
export class Overrides {
  constructor(
    private readonly access: AccessWriter,
    private readonly ids: CustomerIds,
    private readonly policies: Policies,
    private readonly clock: Clock,
  ) {}

  /** A grant to a Stripe customer goes to that customer's one owner too. */
  async grant(
    tx: Transaction,
    { customer, startsAt, endsAt, ...contents }: Grant,
  ): Promise<string> {
    if (endsAt !== null && endsAt <= startsAt)
      throw new InvalidFields({
        field: 'endsAt',
        rule: 'must be after the start, which is now if left out',
      });
    const policy = await this.policies.inForce(tx);
    checkContents(contents, policy);
    const { id: payer, owners, metadata } = await this.ids.recipient(tx, customer);
    const { plan, quantity } = contents;
    const first =
      plan === undefined
        ? {
            ...granted(startsAt, []),
            limits: limitsOf(contents, await this.nextOrder(tx, [payer, ...owners])),
          }
        : granted(startsAt, [{ plan, quantity }]);
    const phases: Phase[] =
      endsAt === null ? [first] : [first, { ...first, startsAt: endsAt, standing: 'expired' }];
    const id = newSourceId('grant');
    await this.recordGrants(tx, payer, [{ id, phases }], policy, metadata, `grant:${id}`);
    return id;
  }

  /**
   * Makes a grant that replaces any shorter extension. It starts now, not when the grace period
   * ends, because Stripe may cancel the subscription before then.
   */
  async extendGrace(
    tx: Transaction,
    subscriptionId: string,
    endsAt: number,
  ): Promise<{ id: string; customer: string; isNew: boolean }> {
    const policy = await this.policies.inForce(tx);
    const stored = await loadSource(tx, subscriptionId);
    if (stored?.type !== 'subscription')
      throw new NotFoundException('There is no subscription of this id.');
    const { payer, owner, ownerHints } = stored;
    const now = presentMoment([stored], this.clock.nowSeconds());
    const earlier = (await loadSources(tx, [payer])).filter(
      (source) => extendedBy(source) === subscriptionId && source.phases.at(-1)!.startsAt > now,
    );
    const grace = graceToExtend(
      underPolicy(stored, policy),
      earlier.map((source) => underPolicy(source, policy)),
      now,
    );
    if (!grace)
      throw new ConflictException('This subscription is not in grace. Grant its plan instead.');
    for (const { id, phases } of earlier) {
      const extendedTo = phases.at(-1)!.startsAt;
      if (endsAt === extendedTo) return { id, customer: owner ?? payer, isNew: false };
      if (endsAt < extendedTo)
        throw new InvalidFields({
          field: 'endsAt',
          rule: `must be after ${isoFromSeconds(extendedTo)}, to which the grace period is already extended. To shorten it, revoke that extension first`,
        });
    }
    if (endsAt <= grace.endsAt)
      throw new InvalidFields({
        field: 'endsAt',
        rule: `must be after ${isoFromSeconds(grace.endsAt)}`,
      });

    const id = newSourceId('grant');
    const plans = grace.windows.map(({ plan, quantity }) => ({ plan: plan!, quantity }));
    const grants = [
      ...earlier.map((source) => ({
        id: source.id,
        phases: [...source.phases, endOfExtension(now)],
      })),
      {
        id,
        phases: [granted(now, plans), endOfExtension(endsAt)],
        ownerHints: { parent: subscriptionId, payer: ownerHints.payer },
      },
    ];
    await this.recordGrants(tx, payer, grants, policy, undefined, `grant:${id}`);
    return { id, customer: owner ?? payer, isNew: true };
  }

  /** Ends a grant now, keeps its past windows, and returns its customer. */
  async revoke(tx: Transaction, id: string): Promise<string> {
    const policy = await this.policies.inForce(tx);
    const grant = await loadSource(tx, id);
    if (grant?.type !== 'grant') throw new NotFoundException('There is no grant of this id.');
    const now = this.clock.nowSeconds();
    const last = grant.phases.at(-1)!;
    if (last.standing === 'grant' || last.startsAt > now) {
      const phases: Phase[] = [...grant.phases, { ...last, startsAt: now, standing: 'canceled' }];
      await this.recordGrants(tx, grant.payer, [{ id, phases }], policy, undefined, `revoke:${id}`);
    }
    return grant.payer;
  }

  /** An id has one suspension at a time, so that one lift ends it. */
  async suspend(tx: Transaction, customer: string): Promise<{ id: string; isNew: boolean }> {
    const policy = await this.policies.inForce(tx);
    await this.ids.refuseContact(tx, customer);
    const running = (await loadSuspensions(tx, [customer])).find(({ endsAt }) => endsAt === null);
    if (running) return { id: running.id, isNew: false };
    const id = newSourceId('suspension');
    await tx.repository(CustomerSuspension).insert({
      id,
      customer,
      startsAt: this.clock.nowSeconds(),
      endsAt: null,
    });
    await this.recordSuspension(tx, customer, `suspend:${id}`, policy);
    return { id, isNew: true };
  }

  /** Ends a suspension now, and returns its customer. */
  async lift(tx: Transaction, id: string): Promise<string> {
    const policy = await this.policies.inForce(tx);
    const suspension = await endSuspension(tx, id, this.clock.nowSeconds());
    if (!suspension) throw new NotFoundException('There is no suspension of this id.');
    await this.recordSuspension(tx, suspension.customer, `lift:${id}`, policy);
    return suspension.customer;
  }

  /**
   * Moves an id's suspensions, and its grants that have not ended. A grant keeps its own id. A trial
   * moves after its end too, so that the new id gets no second one.
   */
  async move(
    tx: Transaction,
    from: string,
    into: Customer,
  ): Promise<{ grants: number; suspensions: number }> {
    const policy = await this.policies.inForce(tx);
    const now = this.clock.nowSeconds();
    const grants = (await loadSources(tx, [from])).filter(
      (source) =>
        isPlainGrant(source) &&
        source.payer !== into.id &&
        (hasTimeLeft(source, now) || isTrial(source)),
    );
    const evidence = grants.map(({ id }) => `merge:${id}`);
    // What the old payer's hints said must not decide the new owner.
    const ownerHints = { payer: {}, payerAccount: undefined };
    const sources = grants.map(({ id, phases }) =>
      grantUpdate({ id, payer: into.id, phases, ownerHints }, now),
    );
    const payers = distinct(grants.map(({ payer }) => payer));
    const leaving = payers.map((id) => emptyUpdate(id, evidence));
    if (grants.length > 0)
      await this.access.record(
        tx,
        [...leaving, { id: into.id, metadata: into.metadata, sources, evidence }],
        policy,
      );

    const suspensions = (await loadSuspensions(tx, [from])).filter(({ endsAt }) => endsAt === null);
    for (const { id } of suspensions) await this.lift(tx, id);
    if (suspensions.length > 0) await this.suspend(tx, into.id);
    return { grants: grants.length, suspensions: suspensions.length };
  }

  /** It is the time, so limits stay in order after a merge, but always above the customer's earlier ones. */
  private async nextOrder(tx: Transaction, ids: string[]): Promise<number> {
    const earlier = (await loadSources(tx, ids)).map(({ phases }) => phases[0]?.limits?.order ?? 0);
    return nextVersion(Math.max(0, ...earlier), this.clock.now());
  }

  private async recordGrants(
    tx: Transaction,
    payer: string,
    grants: { id: string; phases: Phase[]; ownerHints?: OwnerHints }[],
    policy: Policy,
    metadata: OwnerHints['payer'],
    cause: string,
  ): Promise<void> {
    const now = this.clock.nowSeconds();
    const sources = grants.map((grant) => grantUpdate({ ...grant, payer }, now));
    await this.access.record(tx, [{ id: payer, metadata, sources, evidence: [cause] }], policy);
  }

  private async recordSuspension(
    tx: Transaction,
    customer: string,
    cause: string,
    policy: Policy,
  ): Promise<void> {
    await this.access.recompute(tx, await loadSources(tx, [customer]), cause, policy);
    // A customer with no source may still have credits, so caches must hear of the change anyway.
    await this.access.recordPassingTime(tx, [customer], policy);
  }
}
