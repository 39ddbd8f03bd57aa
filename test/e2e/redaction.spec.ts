import { describe, expect, it } from '@jest/globals';
import { APP_KEY } from '../support/api.js';
import { shared } from '../support/ledgerhook.js';
import { edited, START, subscribed } from '../support/stripe.js';

const service = shared({ now: START });
const payloadOf = (id: string, query = '') => `/v1/admin/events/${id}/payload${query}`;

describe('an event’s payload', () => {
  it('keeps what an operator needs, and hides the rest, known or not', async () => {
    const { activated, subscription, customer } = subscribed();
    const event = edited(activated, {
      description: 'For Erika Muster',
      metadata: { tenant_id: 'acme', contact: 'erika@example.com', 'erika@example.com': 'owner' },
      added_tomorrow: { id: 'Muster', born: 19640812 },
      year_of_birth: 1964,
    });
    await service().deliver(event);

    const { payload, removed } = await service().call(payloadOf(event.id));
    expect(removed).toBeNull();
    expect(payload).toMatchObject({ id: event.id, type: event.type, created: event.created });
    expect(payload.data.object).toMatchObject({
      id: subscription,
      customer,
      status: 'active',
      items: { data: [{ quantity: 1, price: { id: 'price_pro', unit_amount: 3000 } }] },
      metadata: { tenant_id: 'acme', contact: '[redacted]' },
      added_tomorrow: '[redacted]',
      year_of_birth: '[redacted]',
    });
    expect(JSON.stringify(payload)).not.toMatch(/erika|muster/i);
  });

  it('is that of the account asked for, and for the admin key alone', async () => {
    const { activated } = subscribed();
    await service().deliver(activated, { ...activated, account: 'acct_other' });
    const accountOf = async (query: string) =>
      (await service().call(payloadOf(activated.id, query))).payload.account;
    expect(await accountOf('')).toBeUndefined();
    expect(await accountOf('?account=acct_other')).toBe('acct_other');
    expect((await service().request(payloadOf('evt_none'))).status).toBe(404);
    expect((await service().request(payloadOf(activated.id), { key: APP_KEY })).status).toBe(403);
  });
});
