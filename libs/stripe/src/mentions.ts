import { distinct, ID_LENGTH_MAX, storable } from '@ledgerhook/platform';
import { isRecord } from './readers/fields.js';

/** Whose an object is, and the objects that are the same customer's. */
export interface Mentions {
  customers: string[];
  /** Its own id too. */
  objects: string[];
  /** What it gives as the application's own id. */
  owners: string[];
}

const OF_CUSTOMERS = ['customer', 'customer_account'];
const OF_OBJECTS = ['subscription', 'invoice', 'payment_intent', 'charge', 'setup_intent'];

function idsOf(values: unknown[]): string[] {
  return distinct(
    values.map((value) => {
      const id = isRecord(value) ? value.id : value;
      return typeof id === 'string' && id !== '' && id.length <= ID_LENGTH_MAX
        ? storable(id)
        : null;
    }),
  );
}

/** For an event of any type, readable or not. A detached card names its customer only as a previous value. */
export function mentionsIn(event: unknown, customerKey: string | null): Mentions {
  const { data, related_object: related } = isRecord(event) ? event : {};
  const shown = isRecord(data) ? [data.object, data.previous_attributes] : [related];
  const [object, previous] = shown.map((part) => (isRecord(part) ? part : {}));
  const valuesOf = (keys: string[]): unknown[] =>
    keys.flatMap((key) => [object![key], previous?.[key]]);
  const { id, object: type, metadata, client_reference_id: reference } = object!;
  const isCustomer = type === 'customer';
  const named = isRecord(metadata) && customerKey !== null ? metadata[customerKey] : null;
  return {
    customers: idsOf([isCustomer && id, ...valuesOf(OF_CUSTOMERS)]),
    objects: idsOf([!isCustomer && id, ...valuesOf(OF_OBJECTS)]),
    owners: idsOf([customerKey === null ? reference : named]),
  };
}
