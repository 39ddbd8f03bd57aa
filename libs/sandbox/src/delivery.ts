import { createHmac } from 'node:crypto';

export interface DeliveryResult {
  status: number;
  body: string;
}

export function signatureHeader(
  payload: string | Buffer,
  secret: string,
  timestampSeconds: number,
): string {
  const hmac = createHmac('sha256', secret).update(`${timestampSeconds}.`).update(payload);
  return `t=${timestampSeconds},v1=${hmac.digest('hex')}`;
}

/**
 * Text and bytes are sent as they are. The signature's time is by default the real one, not an
 * account's, since a receiver compares it with its own clock.
 */
export async function deliver(
  webhookUrl: string,
  secret: string,
  event: object | string | Buffer,
  signedAtSeconds = Math.floor(Date.now() / 1000),
): Promise<DeliveryResult> {
  const body =
    typeof event === 'string' || Buffer.isBuffer(event) ? event : JSON.stringify(event, null, 2);
  const response = await fetch(webhookUrl, {
    method: 'POST',
    headers: {
      Accept: '*/*; q=0.5, application/xml',
      'Cache-Control': 'no-cache',
      'Content-Type': 'application/json; charset=utf-8',
      'Stripe-Signature': signatureHeader(body, secret, signedAtSeconds),
      'User-Agent': 'Stripe/1.0 (+https://stripe.com/docs/webhooks)',
    },
    body,
    // To Stripe a redirect is a failed delivery.
    redirect: 'manual',
  });
  return { status: response.status, body: await response.text() };
}
