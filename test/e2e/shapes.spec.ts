import { describe, expect, test } from '@jest/globals';
import { API_VERSIONS, type ApiVersion } from '@ledgerhook/sandbox';
import { iso } from '../support/api.js';
import { perTest, shared } from '../support/ledgerhook.js';
import {
  advanceTo,
  APRIL,
  DAY,
  edited,
  HOUR,
  items,
  newAccount,
  ofType,
  START,
  subscribed,
} from '../support/stripe.js';
import { until } from '../support/wait.js';

const service = shared({ now: START + HOUR });
const { start, serve } = perTest();

describe('API versions', () => {
  function story(apiVersion: ApiVersion) {
    const account = newAccount({ apiVersion, seed: 'every version' });
    const ids = account.checkout({ items: [...items('basic', 3), ...items('extra')] });
    account.advance(DAY);
    const upgrade = account.changeItems(ids.subscription!, items('pro', 5), {
      proration: 'always_invoice',
    });
    const later = [
      account.refund(ids.charge!, 100),
      account.dispute(upgrade.charge!),
      account.creditNote(ids.invoice!),
      account.payout({ amount: 900 }),
    ];
    advanceTo(account, APRIL + DAY);
    return {
      account,
      ids,
      objects: [...Object.values(ids), upgrade.invoice, ...later] as string[],
    };
  }

  test('one story in each of them gives the same facts and windows', async () => {
    const results = [];
    for (const apiVersion of API_VERSIONS) {
      const { account, ids, objects } = story(apiVersion);
      const ledgerhook = await start({ now: START, stripe: (await serve(account)).url });
      await ledgerhook.deliverTogether(account.takeEvents());
      // Between late 2022 and late 2024, a refund is in no event and has to be read.
      const isMirrored = async (id: string) =>
        (await ledgerhook.request(`/v1/admin/objects/${id}`)).status === 200;
      for (const id of objects) await until(`${id} is mirrored`, () => isMirrored(id));
      const mirrored = await Promise.all(objects.map((id) => ledgerhook.object(id)));
      expect(await ledgerhook.status()).toMatchObject({
        inbox: { dead: 0 },
        differences: { open: 0 },
      });
      expect(mirrored.find(({ id }) => id === ids.invoice).links.subscription).toBe(
        ids.subscription,
      );
      results.push({
        facts: mirrored.map(({ type, facts }) => ({ type, facts })),
        windows: (await ledgerhook.entitlements(ids.customer, START)).windows,
      });
      await ledgerhook.stop();
    }
    expect(results[0]!.facts.map(({ type }) => String(type)).sort()).toEqual([
      'charge',
      'checkout.session',
      'credit_note',
      'customer',
      'dispute',
      'invoice',
      'invoice',
      'payment_intent',
      'payout',
      'refund',
      'subscription',
    ]);
    expect(results).toEqual(results.map(() => results[0]));
  });

  test('two shapes of one state in one second are no conflict', async () => {
    const [old, recent] = (['2022-11-15', '2026-12-16.endive'] as const).map((apiVersion) =>
      subscribed('pro', { apiVersion, seed: 'two endpoints' }),
    );
    await service().deliverTogether([
      ...old!.events,
      ...recent!.events.map((event) => ({ ...event, id: `${event.id}b` })),
    ]);
    expect((await service().status()).differences.open).toBe(0);
    expect(await service().object(old!.invoice)).toMatchObject({
      status: 'paid',
      links: { paymentIntent: old!.paymentIntent },
    });
  });

  test.each(['2022-11-15', '2026-12-16.endive'] as const)(
    'in %s, a missing period is an error, and changes no access',
    async (apiVersion) => {
      const { activated, customer } = subscribed('pro', { apiVersion });
      const broken = JSON.stringify(edited(activated, {}, { created: START + 60 }), (key, value) =>
        key === 'current_period_end' ? undefined : value,
      );
      await service().deliver(activated, broken);

      expect(await service().event(JSON.parse(broken).id)).toMatchObject({
        state: 'dead',
        reason: 'The subscription lacks items.data[0].current_period_end.',
      });
      expect((await service().check(customer, 'sso')).endsAt).toBe(iso(APRIL + DAY));
    },
  );
});

describe('values that Stripe may send', () => {
  test('a paused status, a status of the future and numbers over 2^31 are all stored', async () => {
    const account = newAccount();
    const quantity = 2 ** 31 + 5;
    const { customer, subscription, invoice } = account.createSubscription({
      items: items('pro', quantity),
    });
    const events = account.takeEvents();
    await service().deliverTogether(events);
    expect((await service().check(customer, 'seats')).limit).toBe(quantity);
    expect((await service().object(invoice)).facts.total).toBe(3000 * quantity);

    const latest = events.findLast(({ type }) => type.startsWith('customer.subscription'))!;
    const become = (status: string, created: number) =>
      service().deliver(
        edited(latest, { status }, { type: 'customer.subscription.updated', created }),
      );
    await become('hibernating', START + 60);
    expect((await service().object(subscription)).status).toBe('hibernating');
    expect(await service().check(customer, 'sso')).toMatchObject({
      allowed: true,
      endsAt: iso(APRIL + DAY),
    });
    // The other tests leave dead events, which have an alert of their own.
    const alerts = await service().list('alerts');
    expect(alerts.filter(({ customer }) => customer !== null)).toMatchObject([
      { kind: 'unknown_status', subject: subscription },
    ]);

    await become('paused', START + 120);
    expect(await service().check(customer, 'sso')).toMatchObject({
      allowed: false,
      reason: 'paused',
    });
    expect(await service().messages('alert.resolved', subscription)).toHaveLength(1);
  });

  test('a status that we do not know gives nothing new', async () => {
    const { activated, customer } = subscribed();
    await service().deliver(edited(activated, { status: 'gifted' }));
    expect((await service().check(customer, 'sso')).allowed).toBe(false);
  });

  test('a deletion shows in the type of the event alone', async () => {
    const { events, customer } = subscribed();
    await service().deliver(
      edited(ofType(events, 'customer.created')[0]!, {}, { type: 'customer.deleted' }),
    );
    expect((await service().object(customer)).status).toBe('deleted');
  });
});
