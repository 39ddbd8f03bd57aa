import type { QueryRunner } from 'typeorm';
import { ForwardMigration } from './forward-migration.js';

// Subscription items and a checkout's line items have a `lookupKey`. Invoices have `lookupKeys`.
// This reads the whole history. CREATE TABLE AS can use several cores, and OFFSET 0 parses a row only once.
const LOOKUP_KEYS = `
CREATE TABLE ledgerhook.price_lookup_keys AS
SELECT DISTINCT ON (price) price, lookup_key, seen_at FROM (
  SELECT price COLLATE "C", key COLLATE "C" AS lookup_key, max(second) AS seen_at
  FROM (SELECT second, evidence::jsonb FROM ledgerhook.object_history
        WHERE evidence::text ~ '"lookupKey": ?"|"lookupKeys"' OFFSET 0) history,
    LATERAL (
      SELECT item ->> 'price', item ->> 'lookupKey'
      FROM jsonb_array_elements(jsonb_path_query_array(evidence, '$.*.items[*]')
        || jsonb_path_query_array(evidence, '$.links.lineItems[*]')) item
      UNION ALL SELECT * FROM jsonb_each_text(evidence #> '{links,lookupKeys}')
    ) seen (price, key)
  WHERE key <> '' AND price IS NOT NULL GROUP BY 1, 2
) sighting ORDER BY price, seen_at DESC, lookup_key DESC;
ALTER TABLE ledgerhook.price_lookup_keys ADD PRIMARY KEY (price),
  ALTER COLUMN lookup_key SET NOT NULL, ALTER COLUMN seen_at SET NOT NULL;
`;

const ROWS_AT_ONCE = 1000;

interface Item {
  price: string;
  quantity: number;
  through: number;
  troubles?: object[];
  earlier?: Item[];
  startsPeriod?: true;
}

interface OldItem extends Item {
  reversals?: { kind: string; instead: OldItem | null; graceFrom?: number }[];
  paidThrough?: number;
  debitFailedAt?: number | null;
}

interface OldTerm {
  items: OldItem[];
  overdue?: { graceFrom: number | null; invoiced: boolean; replaced?: OldItem[] };
}

function withTrouble(item: Item, trouble: object): Item {
  return { ...item, troubles: [...(item.troubles ?? []), trouble] };
}

/** The changes that lead to an item, oldest first. Each reversal named what the item was without it. */
function changesOf({
  reversals = [],
  paidThrough: _,
  debitFailedAt: __,
  ...item
}: OldItem): Item[] {
  const troubleOf = ({ kind, graceFrom }: (typeof reversals)[0]): object => ({ kind, graceFrom });
  const increases = reversals.filter(({ instead }) => instead?.price === item.price);
  const whole = reversals.filter((reversal) => !increases.includes(reversal));
  const replaced = whole.find(({ instead }) => instead)?.instead;

  const changes: Item[] = [];
  let { quantity } = item;
  for (const increase of increases) {
    changes.unshift(withTrouble({ ...item, quantity }, troubleOf(increase)));
    quantity = Math.max(0, quantity - (item.quantity - increase.instead!.quantity));
  }
  const first = whole.map(troubleOf).reduce<Item>(withTrouble, { ...item, quantity });
  return [...(replaced ? changesOf(replaced) : []), first, ...changes];
}

function itemOf(changes: Item[]): Item {
  return { ...changes.at(-1)!, ...(changes.length > 1 && { earlier: changes.slice(0, -1) }) };
}

/** A term of release 0.1.0, in the present form and with the same units owed. */
function convertedTerm({ overdue, ...term }: OldTerm): object {
  if (!overdue) return { ...term, items: term.items.map((item) => itemOf(changesOf(item))) };
  const { replaced = [], ...rest } = overdue;
  const isUnpaid = (item: OldItem): boolean =>
    item.paidThrough === undefined && item.debitFailedAt !== null;
  const unpaid = term.items.filter(isUnpaid);
  const moved = replaced.filter((was) => !unpaid.some(({ price }) => price === was.price));

  const items = term.items.map((item) => {
    if (!isUnpaid(item))
      return itemOf(changesOf({ ...item, through: item.paidThrough ?? item.through }));
    const paid = replaced.find(({ price }) => price === item.price) ?? moved.shift();
    const trouble = {
      kind: 'unpaid',
      graceFrom: item.debitFailedAt ?? overdue.graceFrom ?? undefined,
      invoiced: overdue.invoiced || undefined,
    };
    const own = paid ? changesOf({ ...item, reversals: [] }) : changesOf(item);
    const changes = own.map((change) => withTrouble(change, trouble));
    if (paid && paid.through !== item.through) changes[0]!.startsPeriod = true;
    return itemOf([...(paid ? changesOf(paid) : []), ...changes]);
  });
  const dropped = moved.map((item) => itemOf(changesOf(item)));
  return { ...term, items: [...items, ...dropped], overdue: rest };
}

async function convertColumn(runner: QueryRunner, table: string, column: string): Promise<void> {
  await runner.query(`DECLARE old_terms CURSOR FOR SELECT ctid::text, ${column} AS stored
    FROM ledgerhook.${table} WHERE ${column}::text ~ '"(reversals|replaced)"'`);
  for (;;) {
    const rows = (await runner.query(`FETCH ${ROWS_AT_ONCE} FROM old_terms`)) as {
      ctid: string;
      stored: OldTerm | OldTerm[];
    }[];
    if (rows.length === 0) break;
    const converted = rows.map(({ ctid, stored }) => ({
      place: ctid,
      value: Array.isArray(stored) ? stored.map(convertedTerm) : convertedTerm(stored),
    }));
    await runner.query(
      `UPDATE ledgerhook.${table} SET ${column} = value
       FROM json_to_recordset($1) AS converted(place tid, value json) WHERE ctid = place`,
      [JSON.stringify(converted)],
    );
  }
  await runner.query('CLOSE old_terms');
}

/**
 * Stored terms now list each item's changes and their troubles, and prices keep their lookup keys.
 * The conversion keeps the old answers until each source is projected again in the background.
 */
export class OwedUnits1800000000000 extends ForwardMigration {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(LOOKUP_KEYS);
    await convertColumn(runner, 'access_sources', 'terms');
    await convertColumn(runner, 'past_terms', 'term');
  }
}
