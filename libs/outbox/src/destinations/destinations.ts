import { hash } from 'node:crypto';
import { urlToHttpOptions } from 'node:url';
import { distinct, StartupError } from '@ledgerhook/platform';
import type { Settings } from '@ledgerhook/settings';
import { Webhook } from 'standardwebhooks';
import { signedRequest, type OutgoingRequest, type OutgoingMessage } from '../delivery/request.js';
import { MESSAGE_TYPES, type MessageType } from '../messages.js';

const KEY_BYTES_MIN = 24;
const SECRET = /^(?:whsec_)?((?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?)$/;

/** As the policy file lists it. */
export interface ListedDestination {
  name?: string;
  url: string;
  secretEnv: string;
  types?: readonly MessageType[];
}

/** Where a destination is called, and what it is sent for a message. */
export interface Target {
  /** May hold secrets, so it goes into no log, error or reply. */
  url: URL;
  requestFor(message: OutgoingMessage, now: Date): OutgoingRequest;
}

export interface Destination {
  urlDigest: string;
  redactedUrl: string;
  name?: string;
  /** In the policy file's list, counted from 1. */
  position?: number;
  secretEnv: string;
  types: readonly MessageType[];
  /** Null in a process that does not deliver. */
  target: Target | null;
}

export function checkDestinations(
  listed: readonly ListedDestination[],
  settings: Pick<Settings, 'role' | 'policyFile' | 'namedSecrets'>,
): Destination[] {
  const placeOf = new Map<string, number>();
  return listed.map(({ name, url: text, secretEnv, types = MESSAGE_TYPES }, place) => {
    const where = `${settings.policyFile}: destinations.${place}`;
    const url = callableUrl(text, `${where}.url`);
    if (placeOf.has(url.href)) {
      throw new StartupError(`${where} has the same URL as destinations.${placeOf.get(url.href)}.`);
    }
    placeOf.set(url.href, place);
    return {
      urlDigest: hash('sha256', url.href),
      redactedUrl: url.href === `${url.origin}/` ? url.href : `${url.origin}/***`,
      name,
      position: place + 1,
      secretEnv,
      types: distinct(types),
      target:
        settings.role === 'api'
          ? null
          : signedTarget(url, signersOf(secretEnv, settings.namedSecrets(secretEnv))),
    };
  });
}

export function callableUrl(text: string, where: string): URL {
  try {
    const url = new URL(text);
    url.hash = '';
    // Throws on a stray % in the user or the password, as every call would.
    urlToHttpOptions(url);
    return url;
  } catch {
    throw new StartupError(`${where} must be a URL with its special characters escaped.`);
  }
}

function signedTarget(url: URL, keys: Webhook[]): Target {
  return { url, requestFor: (message, now) => signedRequest(message, keys, now) };
}

export function signersOf(variable: string, secrets: string[] | null): Webhook[] {
  const advice = 'Make one with: echo "whsec_$(openssl rand -base64 32)"';
  if (secrets === null) {
    throw new StartupError(`${variable} must be set: a destination is signed with it. ${advice}`);
  }
  return secrets.map((secret) => {
    const key = Buffer.from(SECRET.exec(secret)?.[1] ?? '', 'base64');
    if (key.length < KEY_BYTES_MIN) {
      throw new StartupError(
        `${variable} must hold one or more secrets, with commas between them, each whsec_ and ` +
          `the base64 of ${KEY_BYTES_MIN} bytes or more. ${advice}`,
      );
    }
    return new Webhook(key, { format: 'raw' });
  });
}
