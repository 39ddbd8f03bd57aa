import { hash } from 'node:crypto';
import { urlToHttpOptions } from 'node:url';
import { distinct, StartupError, type Settings } from '@ledgerhook/platform';
import { Webhook } from 'standardwebhooks';
import { MESSAGE_TYPES, type MessageType } from '../outbox.store.js';

const KEY_BYTES_MIN = 24;
const SECRET = /^(?:whsec_)?((?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?)$/;

/** As the policy file lists it. */
export interface ListedDestination {
  url: string;
  secretEnv: string;
  types?: readonly MessageType[];
}

export interface Destination {
  /** May hold secrets, so it goes into no log, error or reply. */
  url: URL;
  urlDigest: string;
  redactedUrl: string;
  secretEnv: string;
  types: readonly MessageType[];
  /** One for each secret; none in a process that does not deliver. */
  signers: Webhook[];
}

export function checkDestinations(
  listed: readonly ListedDestination[],
  settings: Pick<Settings, 'role' | 'policyFile' | 'namedSecrets'>,
): Destination[] {
  const placeOf = new Map<string, number>();
  return listed.map(({ url: text, secretEnv, types = MESSAGE_TYPES }, place) => {
    const where = `${settings.policyFile}: destinations.${place}`;
    const url = callableUrl(text, where);
    if (placeOf.has(url.href)) {
      throw new StartupError(`${where} has the same URL as destinations.${placeOf.get(url.href)}.`);
    }
    placeOf.set(url.href, place);
    return {
      url,
      urlDigest: hash('sha256', url.href),
      redactedUrl: url.href === `${url.origin}/` ? url.href : `${url.origin}/***`,
      secretEnv,
      types: distinct(types),
      signers: settings.role === 'api' ? [] : signers(secretEnv, settings.namedSecrets(secretEnv)),
    };
  });
}

function callableUrl(text: string, where: string): URL {
  try {
    const url = new URL(text);
    url.hash = '';
    // Throws on a stray % in the user or the password, as every call would.
    urlToHttpOptions(url);
    return url;
  } catch {
    throw new StartupError(`${where}.url must be a URL with its special characters escaped.`);
  }
}

function signers(variable: string, secrets: string[] | null): Webhook[] {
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
