import { expect, it } from '@jest/globals';
import pg from 'pg';
import type { SandboxAccount, SandboxEvent } from '@ledgerhook/sandbox';
import { APP_KEY } from '../support/api.js';
import { columnsHolding, dataShows, newKey, storedPayloads } from '../support/data.js';
import { perTest, type Ledgerhook } from '../support/ledgerhook.js';
import { allows, pass, reconcile, shopsOn } from '../support/reconcile.js';
import { newShop, SHOP_POLICY } from '../support/shop.js';
import { DAY, edited, items, ofType, START, subscribed } from '../support/stripe.js';
import { until } from '../support/wait.js';

const tools = perTest();
const { start, own } = tools;
const shop = shopsOn(tools);

const PLANTED = { contact: 'Erika Muster' };
const note = 'Erika Muster rang';

/** The planted name, and the name and address that Stripe has. */
function detailsOf(account: SandboxAccount, customer: string) {
  const { name, email } = account.retrieve(customer) as Record<string, string>;
  return new RegExp(`Erika|${name}|${email}`);
}

const erase = (ledgerhook: Ledgerhook, id: string) =>
  ledgerhook.call(`/v1/admin/customers/${id}/erase`, { json: { note: 'Ticket 7' } });

async function expectGone({ databaseUrl }: Ledgerhook, details: RegExp) {
  const left = () => columnsHolding(databaseUrl, details);
  await until('nothing is left', async () => (await left()).length === 0).catch(() => {});
  expect(await left()).toEqual([]);
}

/** An event of a type that is not mirrored. */
const about = (like: SandboxEvent, type: string, object: object, previous?: object) => ({
  ...edited(like),
  type,
  data: { object, previous_attributes: previous },
});

const moneyOf = (ledgerhook: Ledgerhook) =>
  ledgerhook.sql(
    `SELECT id, facts::jsonb - 'metadata' AS facts FROM ledgerhook.stripe_objects ORDER BY id`,
  );

it.each(['Stripe’s', 'the application’s'])(
  'removes a customer from every table by %s id, and keeps money and access',
  async (kind) => {
    const { account, stripe, ledgerhook, hideEvents } = await shop(
      newShop({ afterRetries: 'past_due' }),
    );
    stripe.permit({ write: ['refunds'] });
    hideEvents();
    const customer = account.createCustomer({ metadata: { tenant_id: 'acme', ...PLANTED } });
    const { invoice, charge } = account.checkout({
      customer,
      items: items('pro'),
      metadata: PLANTED,
      subscriptionMetadata: PLANTED,
    });
    const purchase = account.checkout({ customer, items: items('export'), metadata: PLANTED });
    account.dispute(purchase.charge!);
    // One subscription was overdue long ago and one is now: old terms and present ones say where to pay.
    account.setPaymentOutcome(customer, 'declines');
    pass(account, ledgerhook, 59 * DAY);
    account.setPaymentOutcome(customer, 'succeeds');
    pass(account, ledgerhook, 73 * DAY);
    account.checkout({ customer, items: items('basic') });
    pass(account, ledgerhook, 25 * DAY);
    account.setPaymentOutcome(customer, 'declines');
    pass(account, ledgerhook, 8 * DAY);
    const events = account.takeEvents();
    await ledgerhook.deliverTogether([
      ...events,
      about(events[0]!, 'review.opened', {
        id: 'prv_1',
        object: 'review',
        charge,
        ip_address: 'Erika',
      }),
      about(
        events[0]!,
        'payment_method.detached',
        { id: 'pm_1', object: 'payment_method', billing_details: PLANTED },
        { customer },
      ),
    ]);
    account.updateCustomer(customer, { metadata: { contact: 'Erika Beispiel' } });
    pass(account, ledgerhook, 600);
    await reconcile(ledgerhook, { scope: 'full' });
    await ledgerhook.call('/v1/admin/grants', { json: { customer: 'acme', plan: 'themes', note } });
    await ledgerhook.call('/v1/admin/customers/acme/credits/calls/adjustments', {
      json: { amount: 5, note },
    });
    await ledgerhook.call(`/v1/admin/payments/${charge}/refund`, {
      json: { amount: 100, note },
      headers: { 'idempotency-key': 'one' },
    });
    await until(
      'no read is due',
      async () =>
        (
          await ledgerhook.sql(
            `SELECT FROM ledgerhook.stripe_reads WHERE due_at <= $1 OR lease IS NOT NULL`,
            [ledgerhook.clock.now()],
          )
        ).length === 0,
    );

    const details = new RegExp(`${detailsOf(account, customer).source}|billing\\.example\\.com`);
    expect(await columnsHolding(ledgerhook.databaseUrl, details)).toEqual([
      'access_sources.owner_hints',
      'access_sources.terms',
      'audit_log.note',
      'batch_payloads.payloads',
      'credit_entries.reference',
      'customers.metadata',
      'differences.local',
      'differences.provider',
      'object_history.evidence',
      'past_terms.term',
      'stripe_objects.facts',
      'stripe_objects.links',
      'stripe_operations.request',
    ]);
    const at = account.now;
    const access = await ledgerhook.entitlements('acme', at);
    const money = await moneyOf(ledgerhook);
    expect(access.features.sso.allowed).toBe(true);

    const id = kind === 'Stripe’s' ? customer : 'acme';
    expect(await erase(ledgerhook, id)).toMatchObject({
      customer: id,
      stripeCustomers: [customer],
    });
    await dataShows(ledgerhook, 'it is done', ({ erasure }) => erasure.pending === 0);
    expect(await columnsHolding(ledgerhook.databaseUrl, details)).toEqual([]);
    const kept = { ...access, overdue: { ...access.overdue, payUrl: null } };
    expect(await ledgerhook.entitlements('acme', at)).toEqual(kept);
    expect(
      await ledgerhook.sql(
        `SELECT operator, subject, note FROM ledgerhook.audit_log WHERE action = 'erase'`,
      ),
    ).toEqual([{ operator: 'admin', subject: id, note: 'Ticket 7' }]);
    expect(await moneyOf(ledgerhook)).toEqual(money);

    // Stripe still has it all, and neither a replay nor a read brings it back.
    const differences = await ledgerhook.list('differences');
    await ledgerhook.call(`/v1/admin/events/${ofType(events, 'invoice.paid')[0]!.id}/replay`, {
      method: 'POST',
    });
    await ledgerhook.deliverTogether(account.takeEvents());
    pass(account, ledgerhook, 600);
    await reconcile(ledgerhook, { scope: 'full' });
    expect(await ledgerhook.list('differences')).toEqual(differences);
    expect(await ledgerhook.object(invoice!)).toMatchObject({
      status: 'paid',
      facts: { amountPaid: 3000 },
    });
    await expectGone(ledgerhook, details);
  },
);

it('follows what arrives later in any order, and touches nobody else', async () => {
  const account = newShop();
  const ledgerhook = await start({ now: START, policy: SHOP_POLICY });
  const bystander = account.checkout({
    items: items('pro'),
    metadata: { contact: 'Max' },
    subscriptionMetadata: { tenant_id: 'beta' },
    clientReferenceId: 'beta',
  });
  account.dispute(bystander.charge!);
  await ledgerhook.deliverTogether(account.takeEvents());
  const untouched = await storedPayloads(ledgerhook.databaseUrl);
  expect(await erase(ledgerhook, 'acme')).toMatchObject({ stripeCustomers: [] });

  const { customer, charge } = account.checkout({
    items: items('pro'),
    metadata: PLANTED,
    subscriptionMetadata: { tenant_id: 'acme', ...PLANTED },
  });
  account.dispute(charge!);
  const events = account.takeEvents().reverse();
  // The dispute is looked at, and passed over, before anything says whose it is.
  await ledgerhook.deliver(
    edited(ofType(events, 'charge.dispute.created')[0]!, { metadata: PLANTED }),
  );
  await erase(ledgerhook, 'someone_else');
  await until(
    'its mentions are noted',
    async () =>
      (await ledgerhook.sql('SELECT FROM ledgerhook.event_mentions WHERE id = $1', [charge]))
        .length,
  );
  await ledgerhook.deliver(...events);

  await expectGone(ledgerhook, detailsOf(account, customer));
  expect(await ledgerhook.check('acme', 'sso')).toMatchObject({ allowed: true });
  expect((await storedPayloads(ledgerhook.databaseUrl)).slice(0, untouched.length)).toEqual(
    untouched,
  );
  expect(await columnsHolding(ledgerhook.databaseUrl, /"Max"/)).toContain('stripe_objects.facts');
});

it('keeps enough of waiting events to apply them', async () => {
  const account = newShop();
  const { customer, subscription } = account.checkout({
    items: items('pro', 3),
    subscriptionMetadata: { tenant_id: 'acme', ...PLANTED },
  });
  account.scheduleCancellation(subscription!);
  const events = account.takeEvents();
  const [erased, plain] = [await start({ now: START, role: 'api' }), await start({ now: START })];
  for (const event of events) await erased.accept(event);
  await erase(erased, customer);
  await expectGone(erased, detailsOf(account, customer));

  await erased.restart({ role: 'all' });
  await erased.settled();
  await plain.deliverTogether(events);
  expect(await moneyOf(erased)).toEqual(await moneyOf(plain));
  expect((await erased.entitlements('acme')).windows).toEqual(
    (await plain.entitlements('acme')).windows,
  );
  expect(await allows(erased, 'acme')).toBe(true);
});

it('finds a guest by the purchase’s owner, and a payer who is linked afterwards', async () => {
  const { account, ledgerhook } = await shop();
  const guest = account.checkout({ items: items('export'), clientReferenceId: 'acme' });
  const events = account.takeEvents().filter(({ type }) => type !== 'customer.created');
  const asGuest = events.map((event) => edited(event, { customer: null }));
  const paid = asGuest.find(({ type }) => type === 'checkout.session.completed')!;
  Object.assign(paid.data.object, {
    line_items: { data: [{ id: 'li_1', price: { id: 'price_export' } }] },
  });
  await ledgerhook.deliverTogether(asGuest);
  await erase(ledgerhook, 'acme');
  await expectGone(ledgerhook, detailsOf(account, guest.customer));
  expect((await ledgerhook.check('acme', 'export')).allowed).toBe(true);

  const payer = account.checkout({ items: items('pro') });
  await ledgerhook.call('/v1/admin/links', {
    json: { links: [{ stripeId: payer.customer, customer: 'acme' }] },
  });
  await ledgerhook.deliverTogether(account.takeEvents());
  await expectGone(ledgerhook, detailsOf(account, payer.customer));
});

it('waits for an event that was checked before the erasure, and commits after it', async () => {
  const { account, events, customer, activated } = subscribed();
  const ledgerhook = await start({ now: START });
  await ledgerhook.deliverTogether(events);
  const blocker = own(new pg.Client(ledgerhook.databaseUrl), (client) => client.end());
  await blocker.connect();
  await blocker.query(`
    CREATE FUNCTION public.stall() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      PERFORM pg_advisory_xact_lock(7); RETURN NULL; END $$;
    CREATE TRIGGER stall AFTER INSERT ON ledgerhook.stripe_events EXECUTE FUNCTION public.stall();
    SELECT pg_advisory_lock(7)`);
  const waiting = (count: number) =>
    until(`${count} wait for a lock`, async () => {
      const sessions = await ledgerhook.sql(
        `SELECT FROM pg_stat_activity WHERE wait_event = 'advisory' AND datname = current_database()`,
      );
      return sessions.length >= count;
    });

  const stored = ledgerhook.accept(
    about(activated, 'quote.created', { customer, footer: 'Erika' }),
  );
  await waiting(1);
  const erased = erase(ledgerhook, customer);
  await waiting(2);
  await blocker.query('SELECT pg_advisory_unlock(7)');
  await Promise.all([stored, erased]);
  await expectGone(ledgerhook, detailsOf(account, customer));
});

it('strips a later webhook before it is stored, and no other of its batch', async () => {
  const { account, events, customer, activated, invoice } = subscribed();
  const ledgerhook = await start({ now: START });
  await ledgerhook.deliverTogether(events);
  await erase(ledgerhook, customer);
  await erase(ledgerhook, 'acme');
  // With no worker, nothing can strip a payload afterwards.
  await ledgerhook.restart({ role: 'api' });
  const quote = (fields: object) =>
    about(activated, 'quote.created', { footer: 'Erika', ...fields });
  const lookalike = quote({ footer: 'Max', metadata: { campaign: 'acme' } });

  const later = [
    ...events,
    edited(activated, { metadata: PLANTED }),
    quote({ invoice }),
    quote({ customer: 'cus_new', metadata: { tenant_id: 'acme' } }),
    about(activated, 'payment_method.detached', { billing_details: PLANTED }, { customer }),
    lookalike,
  ];
  await Promise.all(later.map((event) => ledgerhook.accept(event)));
  expect(await columnsHolding(ledgerhook.databaseUrl, detailsOf(account, customer))).toEqual([]);
  expect(await columnsHolding(ledgerhook.databaseUrl, /"Max"/)).toEqual([
    'batch_payloads.payloads',
  ]);
});

it('strips what a process parsed on receipt, and applies after the erasure', async () => {
  const account = newShop();
  const customer = account.createCustomer({ metadata: PLANTED });
  account.checkout({ customer, items: items('pro'), subscriptionMetadata: PLANTED });
  const ledgerhook = await start({ now: START });
  await ledgerhook.sql(
    `CREATE FUNCTION put_off() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.due_at := '2100-01-01'; RETURN NEW; END $$;
     CREATE TRIGGER put_off BEFORE INSERT ON ledgerhook.pending_batches FOR EACH ROW EXECUTE FUNCTION put_off()`,
  );
  for (const event of account.takeEvents()) await ledgerhook.accept(event);
  await erase(ledgerhook, customer);

  await ledgerhook.sql(
    `DROP FUNCTION put_off CASCADE; UPDATE ledgerhook.pending_batches SET due_at = 'epoch'`,
  );
  await ledgerhook.settled();
  expect(await columnsHolding(ledgerhook.databaseUrl, detailsOf(account, customer))).toEqual([]);
  expect(
    await ledgerhook.sql(`SELECT FROM ledgerhook.customers WHERE search_hashes <> '{}'`),
  ).toEqual([]);
  expect(await allows(ledgerhook, customer)).toBe(true);
});

it('says that it awaits a missing key, and finishes when the key is back', async () => {
  const { account, events, customer } = subscribed();
  const key = newKey();
  const ledgerhook = await start({ now: START, env: { PAYLOAD_ENCRYPTION_KEY: key } });
  await ledgerhook.deliverTogether(events);
  await ledgerhook.restart({ env: { LOG_LEVEL: 'silent' } });
  await erase(ledgerhook, customer);
  await dataShows(
    ledgerhook,
    'it waits',
    ({ erasure }) => erasure.pending === 0 && erasure.awaitingKey === events.length,
  );

  await ledgerhook.restart({ env: { PAYLOAD_ENCRYPTION_KEY: `none,${key}` } });
  await dataShows(
    ledgerhook,
    'all is in the clear',
    ({ unencrypted }) => unencrypted === events.length,
  );
  await expectGone(ledgerhook, detailsOf(account, customer));
});

it('needs the admin key, a note and a customer’s id, and leaves the records append-only', async () => {
  const { events, customer, invoice } = subscribed();
  const ledgerhook = await start({ now: START });
  await ledgerhook.deliverTogether(events);
  const statusOf = async (id: string, options: object) =>
    (await ledgerhook.request(`/v1/admin/customers/${id}/erase`, options)).status;
  expect(await statusOf(customer, { json: { note }, key: APP_KEY })).toBe(403);
  expect(await statusOf(customer, { json: {} })).toBe(400);
  expect(await statusOf(invoice, { json: { note } })).toBe(400);
  expect(await ledgerhook.sql('SELECT FROM ledgerhook.erased_ids')).toEqual([]);

  for (const change of [
    `UPDATE ledgerhook.audit_log SET note = ''`,
    `SET ledgerhook.erasing = on; UPDATE ledgerhook.audit_log SET operator = ''`,
    `SET ledgerhook.erasing = on; DELETE FROM ledgerhook.object_history`,
  ]) {
    await expect(ledgerhook.sql(change)).rejects.toThrow('append-only');
  }
});
