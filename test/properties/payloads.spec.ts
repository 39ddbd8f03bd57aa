import { expect, test } from '@jest/globals';
import { isMirrored, readEvent, readSnapshots, UnreadablePayload } from '@ledgerhook/stripe';
import { API_VERSIONS, toThinEvent, type ApiVersion } from '@ledgerhook/sandbox';
import fc from 'fast-check';
import { DAY, items, newAccount } from '../support/stripe.js';
import {
  oddValue,
  readOrRefused,
  RUNS,
  textEdits,
  valueEdits,
  withText,
  withValues,
} from './damage.js';

function storyIn(apiVersion: ApiVersion, seats = 2) {
  const account = newAccount({ apiVersion, seed: 'properties' });
  const { subscription, charge, invoice } = account.checkout({ items: items('pro', seats) });
  account.changeItems(subscription!, [...items('basic', seats + 1), ...items('extra')]);
  account.failRefund(account.refund(charge!));
  account.closeDispute(account.dispute(charge!), 'lost');
  account.creditNote(invoice!);
  account.setPayoutStatus(account.payout(), 'paid');
  account.advance(32 * DAY);
  account.cancel(subscription!);
  return account.takeEvents();
}

const EVENTS = API_VERSIONS.flatMap((version) => storyIn(version));
const event = fc.noBias(fc.constantFrom(...EVENTS));

function read(text: string) {
  const { data, ...envelope } = readEvent(text);
  const { objectType, type } = envelope;
  const snapshots =
    data && isMirrored(objectType)
      ? readSnapshots(objectType, data.object, { type, previous: data.previous })
      : [];
  return { envelope, snapshots };
}

function leaves(value: unknown): unknown[] {
  if (typeof value !== 'object' || value === null) return [value];
  return Object.entries(value).flatMap(([key, inner]) => [key, ...leaves(inner)]);
}

/** PostgreSQL takes every text of it, and no number has been rounded. */
function expectStorableOrRefused(text: string) {
  const result = readOrRefused(UnreadablePayload, () => read(text));
  const unfit = leaves(result).filter((leaf) =>
    typeof leaf === 'string'
      ? !leaf.isWellFormed() || leaf.includes('\0')
      : leaf === undefined || (typeof leaf === 'number' && !Number.isSafeInteger(leaf)),
  );
  expect(unfit).toEqual([]);
  return result;
}

test('an event with damaged values is read whole or refused, and both happen', () => {
  const outcomes = new Set();
  const payload = fc.oneof({ arbitrary: event, weight: 9 }, event.map(toThinEvent));
  fc.assert(
    fc.property(payload, fc.noBias(valueEdits), (whole, edits) => {
      outcomes.add(expectStorableOrRefused(JSON.stringify(withValues(whole, edits))) === null);
    }),
    { ...RUNS, numRuns: RUNS.numRuns * 4 },
  );
  expect(outcomes.size).toBe(2);
});

test('so is one with damaged text, and any JSON at all', () => {
  const edits = textEdits(['"', '{', '}', '[', ',', 'null', '\\u0000', '\\ud800', 'e999', '-']);
  const damaged = fc.tuple(event, edits).map(([one, all]) => withText(JSON.stringify(one), all));
  fc.assert(
    fc.property(fc.oneof(damaged, fc.json()), (text) => void expectStorableOrRefused(text)),
    RUNS,
  );
});

test('damaged previous_attributes and unknown fields change no fact', () => {
  const factsOf = (one: object) =>
    read(JSON.stringify(one)).snapshots.map(({ id, facts, links }) => ({ id, facts, links }));
  fc.assert(
    fc.property(event, valueEdits, oddValue, (whole, edits, added) => {
      const { object } = whole.data;
      const data = {
        object: { ...object, added_later: added },
        previous_attributes: withValues(object, edits),
      };
      expect(factsOf({ ...whole, data })).toEqual(factsOf(whole));
    }),
    RUNS,
  );
});

test('every API version gives the same facts, and they are the true ones', () => {
  const lastFacts = (version: ApiVersion, seats: number) => {
    const all = storyIn(version, seats).flatMap((one) => read(JSON.stringify(one)).snapshots);
    const kept = all.filter(({ type }) => type === 'subscription' || type === 'invoice');
    return Object.fromEntries(kept.map(({ id, facts }) => [id, facts as any]));
  };
  fc.assert(
    fc.property(
      fc.integer({ min: 1, max: 1e6 }),
      fc.constantFrom(...API_VERSIONS),
      (seats, version) => {
        const facts = lastFacts(version, seats);
        expect(facts).toEqual(lastFacts(API_VERSIONS[0], seats));
        const [subscription, invoice] = Object.values(facts);
        expect(subscription.items).toContainEqual(
          expect.objectContaining({ price: 'price_basic', quantity: seats + 1 }),
        );
        expect(invoice).toMatchObject({ status: 'paid', amountPaid: 3000 * seats });
      },
    ),
    { ...RUNS, numRuns: 20 },
  );
});

test.each([
  ['objects', '{"a":'.repeat(100_000) + '1' + '}'.repeat(100_000)],
  ['lists', '['.repeat(100_000) + ']'.repeat(100_000)],
])('%s nested 100,000 deep in an event and its previous_attributes do no harm', (_, deep) => {
  const whole = EVENTS.find(({ type }) => type === 'customer.subscription.updated')!;
  const data = {
    object: { ...whole.data.object, deep: 'DEEP' },
    previous_attributes: { status: 'incomplete', deep: 'DEEP' },
  };
  const { snapshots } = read(JSON.stringify({ ...whole, data }).replaceAll('"DEEP"', deep));
  expect(snapshots).toMatchObject([
    { facts: { status: 'active' }, before: { status: 'incomplete' } },
  ]);
});
