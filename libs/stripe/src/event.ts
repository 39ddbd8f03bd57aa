import { storable } from '@ledgerhook/platform';
import type { Mode } from '@ledgerhook/settings';
import { z } from 'zod';
import { isRecord, missing, name, parse, seconds, UnreadablePayload } from './readers/fields.js';

/** The envelope of a snapshot event or a thin one. */
export interface StripeEvent {
  id: string;
  type: string;
  created: number;
  mode: Mode;
  /** Empty for the account that owns the endpoint. */
  account: string;
  requestId: string | null;
  /** In this API version, most refunds make no event of their own. */
  hidesRefunds: boolean;
  objectType: string | null;
  objectId: string | null;
  customerId: string | null;
  /** Null for a thin event, which only names its object. */
  data: { object: unknown; previous: unknown } | null;
}

const REFUND_EVENTS_SINCE = '2024-10-28';

const envelope = z.object({
  id: name,
  object: z.enum(['event', 'v2.core.event']),
  type: name,
  livemode: z.boolean(),
  created: z.union([
    seconds,
    z.iso
      .datetime({ offset: true })
      .transform((iso) => Math.floor(Date.parse(iso) / 1000))
      .pipe(seconds),
  ]),
  account: name.nullish(),
  context: name.nullish(),
});

function field(value: unknown, key: string): unknown {
  return isRecord(value) ? value[key] : undefined;
}

/** These ids only index the inbox. A malformed one is dropped here, and the object's reader reports it. */
function idOf(value: unknown): string | null {
  const id = isRecord(value) ? value.id : value;
  return typeof id === 'string' && id !== '' && id.length <= 255 ? storable(id) : null;
}

function parseJson(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    throw new UnreadablePayload('The event is not JSON.');
  }
}

/** An event's type, spelled alike for thin and snapshot events. */
export function actionOf(type: string): string {
  return type.startsWith('v1.') ? type.slice(3) : type;
}

export function readEvent(body: string): StripeEvent {
  const raw = parseJson(body);
  const {
    id,
    object: style,
    type,
    livemode,
    created,
    account,
    context,
  } = parse(envelope, raw, 'event');
  const thin = style === 'v2.core.event';
  const data = field(raw, 'data');
  const version = field(raw, 'api_version');
  const object = thin ? field(raw, 'related_object') : field(data, 'object');
  if (!thin && !isRecord(object)) throw missing('event', 'data.object');
  const objectType = idOf(field(object, thin ? 'type' : 'object'));
  const objectId = idOf(field(object, 'id'));
  return {
    id,
    type,
    created,
    mode: livemode ? 'live' : 'test',
    // A context is a path of accounts that ends with the one where the event happened.
    account: account ?? context?.split('/').at(-1) ?? '',
    requestId: idOf(field(thin ? field(raw, 'reason') : raw, 'request')),
    hidesRefunds: typeof version === 'string' && version < REFUND_EVENTS_SINCE,
    objectType,
    objectId,
    customerId: objectType === 'customer' ? objectId : idOf(field(object, 'customer')),
    data: thin ? null : { object, previous: field(data, 'previous_attributes') },
  };
}
