import { Webhook, WebhookVerificationError } from 'standardwebhooks';
import { InvalidMessage } from './errors.js';
import type { Message } from './messages.js';
import { fieldsOf } from './reply-shapes.js';

const SIGNED_HEADERS = ['webhook-id', 'webhook-timestamp', 'webhook-signature'];

/** Node's `request.headers`, or the `Headers` of a `Request`. */
export type MessageHeaders =
  Record<string, string | string[] | undefined> | { get(name: string): string | null };

function headerOf(headers: MessageHeaders, name: string): string {
  const value: unknown =
    typeof headers.get === 'function'
      ? headers.get(name)
      : Object.entries(headers).find(([given]) => given.toLowerCase() === name)?.[1];
  const text: unknown = Array.isArray(value) ? value.join(' ') : value;
  if (typeof text !== 'string') throw new InvalidMessage(`The ${name} header is missing.`);
  return text;
}

function verifierFor(secret: string): Webhook {
  try {
    return new Webhook(secret.trim());
  } catch {
    throw new TypeError('A secret must be "whsec_" and then base64.');
  }
}

/**
 * Give several secrets during a rotation. Throws `InvalidMessage` where the request is at fault,
 * and `TypeError` where the call is.
 */
export function verifyMessage(
  rawBody: string | Uint8Array,
  headers: MessageHeaders,
  secrets: string | readonly string[],
): Message {
  if (typeof rawBody !== 'string' && !ArrayBuffer.isView(rawBody)) {
    throw new TypeError(
      'verifyMessage needs the raw body, as text or a Buffer, and was given a parsed one or none. ' +
        'The signature covers the exact bytes: read them before any JSON parser does.',
    );
  }
  const verifiers = [secrets].flat().map(verifierFor);
  if (verifiers.length === 0) throw new TypeError('verifyMessage needs at least one secret.');
  const signed = Object.fromEntries(SIGNED_HEADERS.map((name) => [name, headerOf(headers, name)]));

  let refusal = '';
  for (const verifier of verifiers) {
    try {
      const { type, timestamp, data } = fieldsOf(verifier.verify(rawBody, signed));
      if (typeof type === 'string' && data) {
        return { id: signed['webhook-id'], type, timestamp, data } as Message;
      }
    } catch (error) {
      if (error instanceof WebhookVerificationError) {
        refusal = error.message;
        continue;
      }
    }
    throw new InvalidMessage('The body is signed, but is not a message of Ledgerhook’s.');
  }
  throw new InvalidMessage(`The message cannot be verified: ${refusal}.`);
}
