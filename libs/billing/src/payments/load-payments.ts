import { flatMap, type Transaction } from '@ledgerhook/platform';
import { loadHistories } from '../mirror/history.store.js';
import { confirmationOf, type MirroredObject } from '../mirror/mirrored-object.js';
import { loadLinked, type PaymentKeys } from '../mirror/objects.store.js';
import type { WorkingSet } from '../mirror/working-set.js';
import { timelineOf } from '../order/timeline.js';
import { keysOf, type PaymentGraph } from './payment-graph.js';

async function loadNeighbours(
  tx: Transaction,
  objects: WorkingSet,
  of: MirroredObject[],
  followed: Set<string>,
): Promise<MirroredObject[]> {
  const keys: PaymentKeys = { invoice: [], paymentIntent: [], charge: [] };
  const ids: string[] = [];
  for (const { kind, id } of flatMap(of, keysOf)) {
    if (followed.has(id)) continue;
    followed.add(id);
    keys[kind].push(id);
    ids.push(id);
  }
  if (ids.length === 0) return [];
  const known = objects.all().filter((object) => keysOf(object).some(({ id }) => followed.has(id)));
  const loaded = await loadLinked(
    tx,
    ids.filter((id) => !objects.knows(id)),
    keys,
    known.map(({ id }) => id),
  );
  objects.adopt(loaded);
  return [...known, ...loaded];
}

/** Loads all that is linked to `seeds`, however indirectly, and adds it to the graph. */
export async function loadPayments(
  tx: Transaction,
  objects: WorkingSet,
  graph: PaymentGraph,
  seeds: MirroredObject[],
): Promise<void> {
  const fresh = seeds.filter((seed) => !graph.has(seed));
  if (fresh.length === 0) return;
  const followed = new Set<string>();
  for (let next = fresh; next.length > 0;) next = await loadNeighbours(tx, objects, next, followed);

  const wanted = graph.add(fresh, objects.all());
  const histories = await loadHistories(
    tx,
    wanted.map(({ id }) => ({ id, from: null })),
  );
  for (const object of wanted) {
    const evidence = [...(histories.get(object.id) ?? []), ...confirmationOf(object)];
    graph.timelines.set(object.id, timelineOf(object.type, evidence));
  }
}
