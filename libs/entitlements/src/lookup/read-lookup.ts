import { ID_LENGTH_MAX, InvalidFields, storable } from '@ledgerhook/platform';
import type { Check } from '@ledgerhook/client';
import { isObject } from 'class-validator';
import type { FastifyRequest } from 'fastify';
import type { Freshness } from './access-cache.js';
import { parseCursor, type Cursor } from './change-log.js';

// Lookups read their input here, because class-validator takes longer than all the rest of one.
// lookup.dto.ts describes the same fields for OpenAPI.

export const CHECKS_MAX = 1000;
// A "+" that was not escaped in the URL arrives as a space.
const TIME = /^(\d{4}-\d\d-\d\d)(?:T(\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)(Z|[+ -]\d\d:?\d\d))?$/;

type Fields = Record<string, unknown>;

function refuse(field: string, rule: string): never {
  throw new InvalidFields({ field, rule });
}

/** If `?quantty=50` were ignored, the lookup would answer for a quantity of 1. */
function refuseUnknown(fields: Fields, known: string[], path = ''): void {
  for (const name in fields)
    if (!known.includes(name)) refuse(path + name.slice(0, 100), 'is not a known field');
}

export function isId(value: unknown): value is string {
  if (typeof value !== 'string') return false;
  return value !== '' && value.length <= ID_LENGTH_MAX && storable(value) === value;
}

export function readId(value: unknown, field: string): string {
  return isId(value)
    ? value
    : refuse(field, `must be plain text of 1 to ${ID_LENGTH_MAX} characters`);
}

export function readCount(value: unknown, field: string): number | undefined {
  return value === undefined || (Number.isSafeInteger(value) && (value as number) >= 0)
    ? (value as number | undefined)
    : refuse(field, 'must be a whole number from 0 up, with at most 15 digits');
}

function readDigits(text: unknown, field: string): number | undefined {
  return readCount(typeof text === 'string' && /^\d+$/.test(text) ? Number(text) : text, field);
}

/** A date alone means midnight UTC. */
function readTime(text: unknown): Date | undefined {
  if (text === undefined) return undefined;
  const [, day = '', time = '00:00', zone = 'Z'] =
    (typeof text === 'string' && TIME.exec(text)) || [];
  const parsed = new Date(`${day}T${time}${zone.replace(' ', '+')}`);
  // Date would turn 30 February into a day in March.
  return !Number.isNaN(parsed.getTime()) && new Date(day).getUTCDate() === Number(day.slice(8))
    ? parsed
    : refuse('at', 'must be an ISO 8601 time with its zone, such as 2027-01-31T09:00:00Z');
}

function readCursor(text: unknown, field: string): Cursor | undefined {
  if (text === undefined) return undefined;
  return parseCursor(text) ?? refuse(field, 'must be a cursor that /v1/changes gave');
}

export function readEntitlementsQuery(query: Fields): { at?: Date } {
  refuseUnknown(query, ['at']);
  return { at: readTime(query.at) };
}

export function readFeatureQuery(query: Fields): { at?: Date; quantity?: number } {
  refuseUnknown(query, ['at', 'quantity']);
  return { at: readTime(query.at), quantity: readDigits(query.quantity, 'quantity') };
}

export function readChangesQuery(query: Fields): { cursor?: Cursor; follower?: string } {
  refuseUnknown(query, ['cursor', 'follower']);
  const follower = query.follower === undefined ? undefined : readId(query.follower, 'follower');
  return { cursor: readCursor(query.cursor, 'cursor'), follower };
}

export function readChecks(body: unknown): Check[] {
  const fields = isObject<Fields>(body) ? body : {};
  refuseUnknown(fields, ['checks']);
  const { checks } = fields;
  if (!Array.isArray(checks)) refuse('checks', 'must be a list');
  if (checks.length > CHECKS_MAX) refuse('checks', `may have at most ${CHECKS_MAX} entries`);
  return checks.map((check: unknown, index) => {
    if (!isObject<Fields>(check)) refuse('checks', 'must hold only objects');
    const path = `checks.${index}.`;
    refuseUnknown(check, ['customer', 'feature', 'quantity'], path);
    return {
      customer: readId(check.customer, `${path}customer`),
      feature: readId(check.feature, `${path}feature`),
      quantity: readCount(check.quantity, `${path}quantity`),
    };
  });
}

export function readFreshness({ headers }: FastifyRequest): Freshness {
  const ageMs = readDigits(headers['ledgerhook-max-age-ms'], 'Ledgerhook-Max-Age-Ms');
  return {
    cursor: readCursor(headers['ledgerhook-cursor'], 'Ledgerhook-Cursor'),
    since: ageMs === undefined ? undefined : performance.now() - ageMs,
  };
}
