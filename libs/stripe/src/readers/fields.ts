import { storable } from '@ledgerhook/platform';
import { z } from 'zod';
import type { Facts, Links, Metadata } from '../facts.js';

const SECONDS_MAX = 253_402_300_799;

export interface Reading<F extends Facts> {
  id: string;
  facts: F;
  links: Links;
  partial?: boolean;
}

/** A fact that we need is missing or malformed. Trying the same payload again cannot help. */
export class UnreadablePayload extends Error {}

export const text = z.string().overwrite(storable);
export const name = z.string().min(1).max(255).overwrite(storable);
export const seconds = z.int().min(0).max(SECONDS_MAX);
export const count = z.int().min(0);
export const currency = name.nullable().default(null);
export const amount = z.int().nullable().catch(null);

/** An id, or the object itself where the request expanded it. */
export const reference = z.preprocess((value) => (isRecord(value) ? value.id : value), name);

// `previous_attributes` shows a key that was not there yet as null.
export const metadata = z
  .record(z.string(), z.unknown())
  .nullish()
  .transform((values): Metadata => {
    const keys = Object.keys(values ?? {}).filter((key) => typeof values![key] === 'string');
    return Object.fromEntries(
      keys.sort().map((key) => [storable(key), storable(values![key] as string)]),
    );
  });

export function list<Item extends z.ZodType>(
  item: Item,
): z.ZodType<{ data: z.output<Item>[]; has_more?: boolean }> {
  return z.object({ data: z.array(item), has_more: z.boolean().optional() });
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

type PossibleLinks = { [Key in keyof Links]: Links[Key] | null };

/** Leaves out what is not known, so that it cannot overwrite what another snapshot showed. */
export function known(links: PossibleLinks): Links {
  const shown: Record<string, unknown> = {};
  for (const key in links) {
    const value = links[key as keyof Links];
    if (value != null) shown[key] = value;
  }
  return shown;
}

/** With Accounts v2, Stripe sets `customer_account` beside `customer`, or now and then alone. */
export function linksWithCustomer(
  { customer, customer_account }: { customer?: string | null; customer_account?: string | null },
  others: PossibleLinks,
): Links {
  const links = known({
    customer: customer ?? customer_account,
    customerAccount: customer_account,
  });
  return Object.assign(links, known(others));
}

export function missing(what: string, path: string): UnreadablePayload {
  return new UnreadablePayload(`The ${what} lacks ${path}.`);
}

// Compiled on first use, so that a command which reads no payload does not wait for it.
const compiled = new Map<z.ZodType, z.ZodType>();

/** Names the field at fault, and never quotes its value. */
export function parse<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  if (!compiled.has(schema)) compiled.set(schema, z.compile(schema));
  const result = (compiled.get(schema) as typeof schema).safeParse(value);
  if (result.success) return result.data;
  const { path, message } = result.error.issues[0]!;
  const found = path.reduce((at, key) => (at as Record<PropertyKey, unknown> | null)?.[key], value);
  const field = z.core.toDotPath(path);
  if (field === '') throw new UnreadablePayload(`The ${what} is not a JSON object.`);
  if (found == null) throw missing(what, field);
  throw new UnreadablePayload(`The ${what} has a bad ${field}. ${message}.`);
}
