// Single calls. node:http costs the shared cores a fraction of what fetch does.
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { KEYS, signatureOf } from './requests.js';

const SILENCE_MS_MAX = 120_000;

/** Gives the answer's text; any status but 2xx throws. */
export async function call(port, path, body, headers = {}, method = body ? 'POST' : 'GET') {
  const reply = await new Promise((resolve, reject) => {
    const sent = request({
      host: '127.0.0.1',
      port,
      path,
      method,
      timeout: SILENCE_MS_MAX,
      headers: {
        authorization: `Bearer ${KEYS.ADMIN_API_KEY}`,
        ...(body && { 'content-type': 'application/json' }),
        ...headers,
      },
    });
    sent.on('timeout', () => sent.destroy(new Error(`${path} does not answer`)));
    sent.on('response', resolve).on('error', reject).end(body);
  });
  const answer = await text(reply);
  if (reply.statusCode < 300) return answer;
  throw new Error(`${path} answered ${reply.statusCode}: ${answer}`);
}

export async function callJson(port, path, json, headers) {
  return JSON.parse(await call(port, path, json && JSON.stringify(json), headers));
}

export const admin = (port, path, json) => callJson(port, `/v1/admin/${path}`, json);

export async function adminDelete(port, path) {
  const answer = await call(port, `/v1/admin/${path}`, undefined, {}, 'DELETE');
  return answer && JSON.parse(answer);
}

export function lookUp(port, customer, feature = 'sso') {
  return callJson(port, `/v1/customers/${customer}/entitlements/${feature}`, undefined, {
    authorization: `Bearer ${KEYS.APP_API_KEY}`,
  });
}

export function deliver(port, body) {
  return call(port, '/webhooks/stripe', body, { 'stripe-signature': signatureOf(body) });
}

export async function timed(work) {
  const startedAt = performance.now();
  const value = await work();
  return { value, ms: performance.now() - startedAt };
}
