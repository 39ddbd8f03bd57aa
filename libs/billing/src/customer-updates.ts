import { ownerOf } from '@ledgerhook/customers';
import type { CustomerUpdate, Policy, Recorded, SourceUpdate } from '@ledgerhook/entitlements';
import { distinct, flatMap, groupBy } from '@ledgerhook/platform';
import equal from 'fast-deep-equal';
import type { Draft } from './messages.js';
import { metadataOf, type Change } from './mirror/mirrored-object.js';
import type { Batch } from './batch.js';
import type { FetchRequest } from './fetches/fetch-requests.js';

/** One update for each payer whose access may change, or who is about to be named in a message. */
export function customerUpdates(
  { changes, objects, graph }: Batch,
  updates: SourceUpdate[],
  drafts: Draft[],
  imported: ReadonlySet<Change>,
): CustomerUpdate[] {
  const updatesOf = groupBy(updates, (update) => update.payer);
  const changesOf = groupBy(changes, ({ after }) => graph.payerOf(after) ?? null);
  const renamed = changes.filter(
    ({ before, after }) =>
      after.type === 'customer' &&
      (!equal(metadataOf(before) ?? {}, metadataOf(after)) ||
        before?.links.customerAccount !== after.links.customerAccount),
  );
  const payers = distinct([
    ...updatesOf.keys(),
    ...renamed.map(({ after }) => after.id),
    ...drafts.map(({ objectId }) => graph.customerOf(objects.get(objectId)!)),
  ]);
  const accounts = new Map(
    objects
      .all()
      .filter(({ links }) => links.customerAccount)
      .map(({ links }) => [links.customer, links.customerAccount]),
  );
  return payers.map((id) => {
    const customer = objects.get(id);
    return {
      id,
      metadata: customer?.type === 'customer' ? metadataOf(customer) : undefined,
      account: accounts.get(id),
      sources: updatesOf.get(id) ?? [],
      isHistory: changesOf.get(id)?.every((change) => imported.has(change)) ?? false,
      evidence: flatMap(changesOf.get(id) ?? [], ({ observations }) =>
        observations.map(({ evidence }) => evidence.id),
      ),
    };
  });
}

/** A customer from before the install has sent no event, and its metadata may name the owner. */
export function unseenPayers(
  updates: SourceUpdate[],
  { sources }: Recorded,
  objects: Batch['objects'],
  policy: Policy,
): FetchRequest[] {
  if (policy.customerKey === null) return [];
  return updates.flatMap(({ id, payer }) => {
    const [source, object] = [sources.get(id), objects.get(id)];
    if (
      !source ||
      !object ||
      objects.get(payer) ||
      ownerOf({ ...source.ownerHints, clientReference: null }, policy)
    )
      return [];
    return { objectId: payer, type: 'customer', account: object.account, reason: 'missing_link' };
  });
}
