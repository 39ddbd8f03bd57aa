import { Injectable, type OnModuleInit } from '@nestjs/common';
import { Alerts, writeMessages, type Alert } from '@ledgerhook/outbox';
import {
  BackgroundWork,
  byId,
  Clock,
  Database,
  distinct,
  groupBy,
  Settings,
  takeLock,
  type Transaction,
} from '@ledgerhook/platform';
import equal from 'fast-deep-equal';
import { Policies } from '../policy/policies.js';
import type { PolicyDocument } from '../policy/policy-schema.js';
import type { Policy } from '../policy/policy.js';
import { changesAccess, customersOf, decideAccess, type SourceChange } from './decide.js';
import { loadCustomerAccess, saveDecisions } from './decisions.store.js';
import {
  rederived,
  underPolicy,
  updated,
  type OwnerHints,
  type Source,
  type SourceUpdate,
} from './source.js';
import {
  loadSources,
  payersBehindPolicy,
  savePastTerms,
  saveSources,
  type PastTerm,
} from './sources.store.js';
import { pricesPaidFor } from './spans.js';

const POLICY_SWEEP_BATCH = 500;

/** News of a Stripe customer's sources or metadata, and the evidence that brought it. */
export interface PayerNews {
  id: string;
  metadata: OwnerHints['payer'];
  sources: SourceUpdate[];
  evidence: string[];
}

@Injectable()
export class AccessWriter implements OnModuleInit {
  constructor(
    private readonly database: Database,
    private readonly policies: Policies,
    private readonly alerts: Alerts,
    private readonly work: BackgroundWork,
    private readonly settings: Settings,
    private readonly clock: Clock,
  ) {}

  onModuleInit(): void {
    this.work.register('policy', () => this.sweepPolicy());
  }

  async installPolicy(document: PolicyDocument | null): Promise<void> {
    await this.database.transaction(async (tx) => {
      await takeLock(tx, 'apply');
      const { policyFile } = this.settings;
      const { before, after } = await this.policies.install(
        tx,
        document,
        policyFile,
        this.clock.now(),
      );
      // A lookup can derive windows afresh, but it cannot find a source under its old owner.
      if (before.customerKey !== after.customerKey) while (await this.catchUp(tx, after));
    });
  }

  /** Needs the apply lock. Gives the sources of these payers as they are afterwards. */
  async record(
    tx: Transaction,
    news: readonly PayerNews[],
    policy: Policy,
  ): Promise<Map<string, Source>> {
    const stored = await loadSources(
      tx,
      news.map((payer) => payer.id),
    );
    const sources = byId(stored);
    const storedByPayer = groupBy(stored, (source) => source.payer);
    const changes: SourceChange[] = [];
    const past: PastTerm[] = [];
    const rewritten: string[] = [];

    for (const { id, metadata, evidence, sources: updates } of news) {
      const revised = new Map<string, Source>();
      for (const source of storedByPayer.get(id) ?? []) revised.set(source.id, source);
      for (const update of updates) {
        const before = sources.get(update.id);
        const after = updated(before, update, policy);
        revised.set(update.id, after.source);
        past.push(...after.past.map((term) => ({ sourceId: update.id, term })));
        if (update.from === null && before?.completeFrom != null) rewritten.push(update.id);
      }
      for (const source of revised.values()) {
        const before = sources.get(source.id);
        const after =
          metadata && !equal(source.ownerHints.payer ?? {}, metadata)
            ? rederived(
                { ...source, ownerHints: { ...source.ownerHints, payer: metadata } },
                policy,
              )
            : underPolicy(source, policy);
        if (equal(before, after)) continue;
        sources.set(after.id, after);
        changes.push({ before, after, evidence });
      }
    }

    await saveSources(
      tx,
      changes.map((change) => change.after),
    );
    await savePastTerms(tx, rewritten, past);
    await this.watchPrices(tx, changes, policy);
    await this.decide(tx, changes.filter(changesAccess), sources, policy);
    return sources;
  }

  private async decide(
    tx: Transaction,
    changes: SourceChange[],
    sourcesOfPayers: Map<string, Source>,
    policy: Policy,
  ): Promise<void> {
    if (changes.length === 0) return;
    const now = this.clock.now();
    const changesOf = groupBy(
      changes.flatMap((change) => customersOf(change).map((customer) => ({ customer, change }))),
      ({ customer }) => customer,
    );
    // An owner may also have sources that someone else pays for.
    const owners = distinct(changes.flatMap(({ before, after }) => [before?.owner, after.owner]));
    const all = [
      ...byId([...(await loadSources(tx, owners)), ...sourcesOfPayers.values()]).values(),
    ].map((source) => underPolicy(source, policy));
    const paidBy = groupBy(all, (source) => source.payer);
    const ownedBy = groupBy(all, (source) => source.owner);
    const stored = byId(await loadCustomerAccess(tx, [...changesOf.keys()]));

    const decided = [...changesOf].map(([customer, entries]) => {
      const sources = distinct([...(paidBy.get(customer) ?? []), ...(ownedBy.get(customer) ?? [])]);
      const ownChanges = entries.map((entry) => entry.change);
      return decideAccess(customer, stored.get(customer), sources, ownChanges, policy, now);
    });
    const customers = decided.map(({ access }) => access);
    await saveDecisions(tx, customers, distinct(decided.map(({ decision }) => decision)), now);
    await writeMessages(tx, distinct(decided.map(({ message }) => message)), now);
  }

  private async watchPrices(
    tx: Transaction,
    changes: SourceChange[],
    policy: Policy,
  ): Promise<void> {
    const unmapped = new Map<string, Alert>();
    const mapped = new Map<string, Pick<Alert, 'kind' | 'subject'>>();
    for (const { before, after } of changes) {
      for (const item of pricesPaidFor(after.terms)) {
        const alert = { kind: 'unmapped_price', subject: item.price } as const;
        if (!policy.planFor(item)) {
          const message = `No plan names ${item.price}, which ${after.id} pays for.`;
          unmapped.set(item.price, { ...alert, customer: after.owner ?? after.payer, message });
        } else if (before && before.generation !== after.generation) {
          mapped.set(item.price, alert);
        }
      }
    }
    await this.alerts.resolve(tx, [...mapped.values()], this.clock.now());
    await this.alerts.raise(tx, [...unmapped.values()], this.clock.now());
  }

  private async sweepPolicy(): Promise<boolean> {
    const { generation } = await this.policies.inForce(this.database);
    if ((await payersBehindPolicy(this.database, generation, 1)).length === 0) return false;
    return this.database.transaction(async (tx) => {
      await takeLock(tx, 'apply');
      return this.catchUp(tx, await this.policies.inForce(tx));
    });
  }

  private async catchUp(tx: Transaction, policy: Policy): Promise<boolean> {
    const payers = distinct(await payersBehindPolicy(tx, policy.generation, POLICY_SWEEP_BATCH));
    const evidence = [`policy_${policy.generation}`];
    const news = payers.map((id) => ({ id, metadata: undefined, sources: [], evidence }));
    await this.record(tx, news, policy);
    return payers.length > 0;
  }
}
