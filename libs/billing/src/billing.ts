import { Injectable } from '@nestjs/common';
import { Alerts, type Alert } from '@ledgerhook/alerts';
import { Earnings } from '@ledgerhook/credits';
import {
  AccessWriter,
  Policies,
  saveLookupKeys,
  type Policy,
  type Recorded,
} from '@ledgerhook/entitlements';
import { Outbox } from '@ledgerhook/outbox';
import { Clock, distinct, flatMap, takeLock, type Transaction } from '@ledgerhook/platform';
import { CustomerSearch, saveCustomerMetadata } from '@ledgerhook/customers';
import type { Batch } from './batch.js';
import { contactsIn } from './contacts.js';
import { unseenPayers } from './customer-updates.js';
import { recordRepairs } from './differences/differences.store.js';
import { repairBy } from './differences/repairs.js';
import { loadBatchContext } from './erased/erased-ids.store.js';
import { followErasedOwners, withholdErased } from './erased/withhold.js';
import { needsItsList } from './fetches/fetch-requests.js';
import { StripeFetches } from './fetches/stripe-fetches.js';
import { historyBefore } from './history.js';
import { loadBatch } from './load-batch.js';
import { addressed } from './messages.js';
import { mirror } from './mirror/mirror.js';
import { metadataOf, type Change, type EvidenceOutcome } from './mirror/mirrored-object.js';
import { WorkingSet } from './mirror/working-set.js';
import type { Observation } from './order/evidence.js';
import type { Rule } from './order/tie.js';
import { project, type Projection } from './project.js';
import { lacksLineItems, NEEDS_KEY } from './purchases/checkout-sale.js';
import { keySightings } from './purchases/sold-items.js';

export interface Verdict {
  outcome: EvidenceOutcome;
  rule: Rule;
  /** A fetch has been requested to complete a list. */
  awaitsFetch: boolean;
  /** What it could not do. */
  caveat: string | null;
}

function verdictsOn(changes: Change[], canFetch: boolean): Map<Observation, Verdict> {
  const verdicts = new Map<Observation, Verdict>();
  for (const change of changes) {
    const lacksItems = lacksLineItems(change.after);
    const caveat = lacksItems && !canFetch ? NEEDS_KEY : null;
    change.observations.forEach((observation, index) => {
      const awaitsFetch = canFetch && (lacksItems || (observation.partial && needsItsList(change)));
      const { outcome, rule } = change.verdicts[index]!;
      verdicts.set(observation, { outcome, rule, awaitsFetch, caveat });
    });
  }
  return verdicts;
}

/** The one way in for evidence, whether it came by webhook or by a fetch. */
@Injectable()
export class Billing {
  constructor(
    private readonly access: AccessWriter,
    private readonly earnings: Earnings,
    private readonly search: CustomerSearch,
    private readonly policies: Policies,
    private readonly fetches: StripeFetches,
    private readonly alerts: Alerts,
    private readonly outbox: Outbox,
    private readonly clock: Clock,
  ) {}

  /** Facts, windows, credits and messages all commit with `tx`. Applying evidence twice changes nothing. */
  async apply(
    tx: Transaction,
    observations: readonly Observation[],
  ): Promise<Map<Observation, Verdict>> {
    return verdictsOn(await this.run(tx, observations, []), this.fetches.possible);
  }

  /** Projects stored subscriptions, invoices and checkouts from their whole history, under today's rules. */
  async projectAgain(tx: Transaction, ids: readonly string[]): Promise<void> {
    await this.run(tx, [], ids);
  }

  private async run(
    tx: Transaction,
    observations: readonly Observation[],
    storedIds: readonly string[],
  ): Promise<Change[]> {
    await takeLock(tx, 'apply');
    const now = this.clock.now();
    const { policyVersion, hasErasures } = await loadBatchContext(tx);
    const policy = await this.policies.ofVersion(tx, policyVersion);
    if (hasErasures) await withholdErased(tx, observations, policy);

    const objects = new WorkingSet(tx);
    const changes = await mirror(tx, observations, objects, now);
    const rekeyedPrices = await saveLookupKeys(tx, keySightings(observations));
    const customers = changes
      .filter(({ after }) => after.type === 'customer')
      .map(({ after }) => ({ id: after.id, metadata: metadataOf(after) }));
    await saveCustomerMetadata(tx, customers, policy.customerKey);
    await this.search.record(
      tx,
      contactsIn(observations, (id) => objects.get(id)?.type === 'customer'),
    );

    await objects.load(storedIds);
    const stored = distinct(storedIds.map((id) => objects.get(id)));
    const batch = await loadBatch(tx, changes, stored, objects, policy);

    const projection = project(batch, {
      policy,
      now,
      canFetch: this.fetches.possible,
      historyBefore: historyBefore(observations, policy),
    });

    for (const [id, marks] of projection.marks) objects.amend(id, marks);
    await objects.save();
    const recorded = await this.save(tx, batch, projection, policy, now);
    await this.earnings.retryPrices(tx, rekeyedPrices, policy);
    if (hasErasures) await followErasedOwners(tx, recorded);
    return changes;
  }

  private async save(
    tx: Transaction,
    batch: Batch,
    projection: Projection,
    policy: Policy,
    now: Date,
  ): Promise<Recorded> {
    const { customers, earnings, messages, alerts, fetchRequests, settledFetches } = projection;
    const recorded = await this.access.record(tx, customers, policy);
    await this.earnings.record(tx, earnings, projection.endedSubscriptions, policy);
    await this.outbox.write(
      tx,
      messages.map((draft) => addressed(draft, batch, recorded, policy)),
      now,
    );
    const repairAlerts = await this.recordRepairs(tx, projection.recent, batch, recorded, now);
    await this.alerts.resolve(tx, alerts.resolved, now);
    await this.alerts.raise(tx, [...alerts.raised, ...repairAlerts], now);
    await this.fetches.withdraw(tx, settledFetches);
    const updates = flatMap(customers, ({ sources }) => sources);
    await this.fetches.request(tx, [
      ...fetchRequests,
      ...unseenPayers(updates, recorded, batch.objects, policy),
    ]);
    return recorded;
  }

  /** A repair that changed access is an alert too. Otherwise each night would hide a dead endpoint. */
  private async recordRepairs(
    tx: Transaction,
    changes: Change[],
    { graph }: Batch,
    { changedPayers }: Recorded,
    now: Date,
  ): Promise<Alert[]> {
    const reconciled = changes.filter(({ observations }) =>
      observations.some(({ foundBy }) => foundBy),
    );
    const found = reconciled.flatMap((change) => {
      const customer = graph.payerOf(change.after) ?? null;
      const changedAccess = changedPayers.has(customer ?? '');
      const repair = repairBy(change, changedAccess);
      return repair ? { repair: { ...repair, customer }, changedAccess } : [];
    });
    await recordRepairs(
      tx,
      found.map(({ repair }) => repair),
      now,
    );
    const runs = found.flatMap(({ repair, changedAccess }) =>
      changedAccess ? repair.reconciliationId : [],
    );
    return distinct(runs).map((id) => ({
      kind: 'access_repaired',
      subject: `reconciliation_${id}`,
      customer: null,
      message: `Reconciliation ${id} changed access that no webhook had told of. Check the endpoint at Stripe.`,
    }));
  }
}
