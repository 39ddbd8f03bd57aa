import { randomBytes } from 'node:crypto';
import { signatureHeader } from '../../dist/libs/sandbox/src/index.js';

const secret = (prefix) => prefix + randomBytes(24).toString('hex');

export const KEYS = {
  STRIPE_WEBHOOK_SECRET: secret('whsec_'),
  APP_API_KEY: secret('lh_app_'),
  ADMIN_API_KEY: secret('lh_admin_'),
};

function head(method, path, ...headers) {
  return Buffer.from(
    [`${method} ${path} HTTP/1.1`, 'Host: 127.0.0.1', ...headers, '\r\n'].join('\r\n'),
  );
}

export function getRequest(path, key) {
  return head('GET', path, `Authorization: Bearer ${key}`);
}

export function lookupRequest(customer) {
  return getRequest(`/v1/customers/${customer}/entitlements/sso`, KEYS.APP_API_KEY);
}

export function postRequest(path, key, json, ...headers) {
  const body = Buffer.from(JSON.stringify(json));
  const fixed = [
    `Authorization: Bearer ${key}`,
    'Content-Type: application/json',
    `Content-Length: ${body.length}`,
  ];
  return Buffer.concat([head('POST', path, ...fixed, ...headers), body]);
}

export function signatureOf(body) {
  return signatureHeader(body, KEYS.STRIPE_WEBHOOK_SECRET, Math.floor(Date.now() / 1000));
}

/** A signature lasts five minutes, which is less than a run, so each turn signs anew. */
export function webhookRequest(body) {
  const headers = [
    'Content-Type: application/json; charset=utf-8',
    `Content-Length: ${body.length}`,
    `Stripe-Signature: ${signatureOf(body)}`,
  ];
  return Buffer.concat([head('POST', '/webhooks/stripe', ...headers), body]);
}
