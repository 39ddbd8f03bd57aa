import { flatMap, groupBy, type Transaction } from '@ledgerhook/platform';
import type { Observation } from '../order/evidence.js';
import { lacksFields, upgradeFromEvidence } from '../upgrade/upgrade-objects.js';
import { appendTransitions, loadHistories } from './history.store.js';
import { absorb, historyNeededFrom, type Change } from './mirrored-object.js';
import type { WorkingSet } from './working-set.js';

/**
 * The first stage of applying a batch: adds the observations to each object's history, and puts the
 * objects' new states into `objects`. The caller holds the apply lock, and saves `objects` later.
 */
export async function mirror(
  tx: Transaction,
  observations: readonly Observation[],
  objects: WorkingSet,
  now: Date,
): Promise<Change[]> {
  await objects.load(
    flatMap(observations, ({ objectId, evidence: { links } }) => [
      objectId,
      links.customer,
      links.subscription,
    ]),
  );
  const byObject = [...groupBy(observations, (observation) => observation.objectId)];
  for (const [id, own] of byObject) {
    const [stored, evidence] = [objects.get(id), own.map((observation) => observation.evidence)];
    // Otherwise the new fields would look like a change that no webhook told of.
    if (stored && lacksFields(stored, evidence))
      objects.put(await upgradeFromEvidence(tx, stored, evidence));
  }
  const wanted = flatMap(byObject, ([id, own]) => {
    const stored = objects.get(id);
    return stored ? [{ id, from: historyNeededFrom(stored, own) }] : [];
  });
  const histories = await loadHistories(tx, wanted);
  const changes = byObject.map(([id, own]) =>
    absorb(objects.get(id), histories.get(id) ?? [], own),
  );
  for (const { after } of changes) objects.put(after);
  await appendTransitions(
    tx,
    flatMap(changes, (change) => change.transitions),
    now,
  );
  return changes;
}
