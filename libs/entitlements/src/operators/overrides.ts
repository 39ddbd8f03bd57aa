import { randomBytes } from 'node:crypto';
import { BadRequestException, Injectable, NotFoundException } from '@nestjs/common';
import { Clock, distinct, takeLock, type Transaction } from '@ledgerhook/platform';
import { AccessWriter, type PayerNews } from '../access/access-writer.js';
import type { OwnerHints } from '../access/owner.js';
import { loadSource, loadSources } from '../access/sources.store.js';
import type { Term } from '../access/terms.js';
import { Policies } from '../policy/policies.js';
import type { Policy } from '../policy/policy.js';
import { endSuspension, insertSuspension, saveLinks, type Link } from './operators.store.js';

export interface Grant {
  customer: string;
  plan: string;
  quantity: number;
  startsAt: number;
  endsAt: number | null;
}

function newId(prefix: string): string {
  return `${prefix}_${randomBytes(12).toString('hex')}`;
}

/** What operators decide. None of it is known to Stripe, and no news from Stripe undoes it. */
@Injectable()
export class Overrides {
  constructor(
    private readonly access: AccessWriter,
    private readonly policies: Policies,
    private readonly clock: Clock,
  ) {}

  /** `metadata` is the Stripe customer's, where the grant is given to one. */
  async grant(
    tx: Transaction,
    { customer, plan, quantity, startsAt, endsAt }: Grant,
    metadata: OwnerHints['payer'],
  ): Promise<string> {
    const policy = await this.lock(tx);
    if (!policy.plan(plan)) throw new BadRequestException('plan must be one that the policy names');
    const items = [
      { plan, quantity, price: plan, product: null, lookupKey: null, through: startsAt },
    ];
    const granted: Term = { startsAt, estimated: false, standing: 'grant', items, stopsAt: null };
    const terms: Term[] =
      endsAt === null
        ? [granted]
        : [granted, { ...granted, startsAt: endsAt, standing: 'expired' }];
    const id = newId('grant');
    await this.recordGrant(tx, id, customer, terms, policy, metadata, `grant:${id}`);
    return id;
  }

  /** What it gave until now stays in the record. Gives the customer that it was for. */
  async revoke(tx: Transaction, id: string): Promise<string> {
    const policy = await this.lock(tx);
    const grant = await loadSource(tx, id);
    if (grant?.type !== 'grant') throw new NotFoundException('There is no grant of this id.');
    const now = this.clock.nowSeconds();
    const last = grant.terms.at(-1)!;
    if (last.standing === 'grant' || last.startsAt > now) {
      const terms: Term[] = [...grant.terms, { ...last, startsAt: now, standing: 'canceled' }];
      await this.recordGrant(tx, id, grant.payer, terms, policy, undefined, `revoke:${id}`);
    }
    return grant.payer;
  }

  async suspend(tx: Transaction, customer: string): Promise<string> {
    const policy = await this.lock(tx);
    const id = newId('suspension');
    await insertSuspension(tx, { id, customer, startsAt: this.clock.nowSeconds(), endsAt: null });
    await this.reconsider(tx, [customer], `suspend:${id}`, policy);
    return id;
  }

  /** Gives the customer that it was for. */
  async lift(tx: Transaction, id: string): Promise<string> {
    const policy = await this.lock(tx);
    const suspension = await endSuspension(tx, id, this.clock.nowSeconds());
    if (!suspension) throw new NotFoundException('There is no suspension of this id.');
    await this.reconsider(tx, [suspension.customer], `lift:${id}`, policy);
    return suspension.customer;
  }

  /** `payers` are the Stripe customers behind the linked objects, as far as those are known yet. */
  async link(tx: Transaction, links: readonly Link[], payers: string[]): Promise<void> {
    const policy = await this.lock(tx);
    await saveLinks(tx, links);
    await this.reconsider(
      tx,
      [...links.map(({ stripeId }) => stripeId), ...payers],
      'link:bulk',
      policy,
    );
  }

  private async lock(tx: Transaction): Promise<Policy> {
    await takeLock(tx, 'apply');
    return this.policies.inForce(tx);
  }

  private async recordGrant(
    tx: Transaction,
    id: string,
    payer: string,
    terms: Term[],
    policy: Policy,
    metadata: OwnerHints['payer'],
    cause: string,
  ): Promise<void> {
    const update = {
      id,
      type: 'grant',
      payer,
      ownerHints: {},
      from: null,
      terms,
      keepFrom: null,
      newsAt: this.clock.nowSeconds(),
    } as const;
    await this.access.record(
      tx,
      [{ id: payer, metadata, sources: [update], evidence: [cause] }],
      policy,
    );
  }

  private async reconsider(
    tx: Transaction,
    customers: string[],
    cause: string,
    policy: Policy,
  ): Promise<void> {
    const payers = distinct((await loadSources(tx, distinct(customers))).map(({ payer }) => payer));
    const news = payers.map((id): PayerNews => ({
      id,
      metadata: undefined,
      sources: [],
      evidence: [cause],
    }));
    await this.access.record(tx, news, policy);
  }
}
