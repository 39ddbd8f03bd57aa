// What a user would write on a generated client. The check puts that client in ./generated.
import assert from 'node:assert/strict';
import { createClient } from './generated/client/index.js';
import * as api from './generated/index.js';

interface Connection {
  baseUrl: string;
  auth: string;
  fetch: typeof fetch;
}

export async function application(connection: Connection, checkoutId: string): Promise<void> {
  const client = createClient(connection);
  const strict = { client, throwOnError: true } as const;

  const { data: answer } = await api.checkEntitlement({
    ...strict,
    path: { id: 'acme', feature: 'seats' },
    query: { quantity: 3 },
  });
  const reason: api.Reason = answer.reason;
  const limit: number | null = answer.limit;
  assert.deepEqual([answer.allowed, reason, limit], [true, 'subscribed', 3]);
  // @ts-expect-error: the reasons are an enum, and not any string.
  assert.ok(answer.reason !== 'paid');

  const checks = [{ customer: 'acme', feature: 'seats', quantity: 4 }];
  const batch = await api.checkEntitlements({ ...strict, body: { checks } });
  assert.equal(batch.data.data[0]?.reason, 'over_limit');
  const all = await api.getEntitlements({ ...strict, path: { id: 'acme' } });
  assert.equal(all.data.windows[0]?.plan, 'pro');
  const context = { targetingKey: 'acme' };
  const flag = await api.evaluateFlag({ ...strict, path: { key: 'seats' }, body: { context } });
  assert.equal(flag.data.value, true);
  const checkout = await api.getCheckout({ ...strict, path: { checkoutId } });
  assert.equal(checkout.data.state, 'ready');

  const plans = await api.listPlans(strict);
  assert.equal(plans.data.data[0]?.trialSeconds, 14 * 86_400);
  await api.startTrial({ ...strict, path: { id: 'a/new customer' }, body: { plan: 'pro' } });
  const summary = await api.getCustomer({ ...strict, path: { id: 'a/new customer' } });
  assert.equal(summary.data.plans[0]?.reason, 'trial');

  const path = { id: 'acme', name: 'ai' };
  const spend = (amount: number, key: string) =>
    api.spendCredits({ client, path, body: { amount }, headers: { 'Idempotency-Key': key } });
  assert.equal((await spend(30, 'first')).data?.balance, 70);
  assert.equal((await spend(30, 'first')).data?.balance, 70);
  assert.equal((await spend(31, 'first')).error?.status, 422);
  assert.equal((await spend(71, 'second')).error?.balance, 70);
  assert.equal((await spend(0, 'third')).error?.errors?.[0]?.field, 'amount');
  // @ts-expect-error: a spend needs its Idempotency-Key.
  assert.equal((await api.spendCredits({ client, path, body: { amount: 1 } })).error?.status, 400);

  const headers = { 'Idempotency-Key': 'job' };
  const held = await api.reserveCredits({ ...strict, path, headers, body: { amount: 70 } });
  await api.settleReservation({ ...strict, path: { id: held.data.id }, body: { used: 65 } });
  assert.equal((await api.getBalance({ ...strict, path })).data.balance, 5);
  assert.equal((await api.getUsage({ ...strict, path })).data.used, 95);

  const unknown = await api.checkEntitlement({ client, path: { id: 'acme', feature: 'none' } });
  assert.equal(unknown.error?.status, 404);
  assert.equal((await api.getStatus({ client })).error?.status, 403);
  assert.equal((await api.listPlans({ client, auth: 'wrong' })).error?.status, 401);
}

export async function operator(connection: Connection): Promise<void> {
  const strict = { client: createClient(connection), throwOnError: true } as const;
  const note = 'A contract';
  const body = { customer: 'globex', features: { seats: 750 }, note };
  const { data: grant } = await api.createGrant({ ...strict, body });
  assert.equal(grant.effect.changes[0]?.after.features.seats?.limit, 750);
  const revoked = await api.revokeGrant({ ...strict, path: { id: grant.id } });
  assert.equal(revoked.response.status, 204);

  const detail = await api.getCustomerDetail({ ...strict, path: { id: 'acme' } });
  assert.equal(detail.data.id, 'acme');
  await api.getCustomerTimeline({ ...strict, path: { id: 'acme' } });
  const events = await api.listEvents({ ...strict, query: { limit: 200 } });
  for (const { id } of events.data.data) await api.getEvent({ ...strict, path: { eventId: id } });
  const csv = await api.listCustomers({ ...strict, query: { format: 'csv' } });
  assert.match(csv.data as unknown as string, /acme/);

  const alerts = await api.listAlerts(strict);
  const alert = alerts.data.data.find(({ kind }) => kind === 'unmapped_price')!;
  await api.resolveAlert({ ...strict, path: { id: String(alert.id) }, body: { note } });
}

/** A message's `type` narrows its `data`. */
export function amountPaid(message: api.Message): number {
  return message.type === 'invoice.paid' ? message.data.amount : 0;
}
