import { describe, expect, test } from '@jest/globals';
import type { SandboxAccount } from '@ledgerhook/sandbox';
import { perTest, type Ledgerhook } from '../support/ledgerhook.js';
import { pass, reconcile } from '../support/reconcile.js';
import { camt, csv, ofx, type Line } from '../support/statements.js';
import {
  advanceTo,
  APRIL,
  DAY,
  edited,
  items,
  newAccount,
  ofType,
  permutations,
  START,
} from '../support/stripe.js';
import { until } from '../support/wait.js';

const { start, serve } = perTest();

const MARCH = 'format=csv&currency=usd&from=2027-03-01&to=2027-03-31';
const REPORT = '/v1/admin/report?from=2027-03-01&to=2027-03-31';

function paid(account: SandboxAccount, input?: Parameters<SandboxAccount['payout']>[0]) {
  const id = account.payout(input);
  account.setPayoutStatus(id, 'paid');
  return id;
}

const upload = (ledgerhook: Ledgerhook, body: BodyInit, query = MARCH, more = {}) =>
  ledgerhook.request(`/v1/admin/bank-statements?${query}`, { method: 'POST', body, ...more });
const payoutOf = async (ledgerhook: Ledgerhook, id: string) =>
  (await ledgerhook.list('payouts')).find((payout) => payout.id === id);
const openKinds = async (ledgerhook: Ledgerhook) => ({
  differences: (await ledgerhook.list('differences?state=open')).map(({ kind }) => kind),
  alerts: (await ledgerhook.list('alerts')).map(({ kind }) => kind),
});
const whenPayout = (ledgerhook: Ledgerhook, id: string, field: string, value: string) =>
  until(`${field} is ${value}`, async () => {
    const payout = await payoutOf(ledgerhook, id);
    return payout[field]?.includes(value) && payout;
  });

/** Three charges of 30.00, one refunded in part and one disputed. */
function trading() {
  const account = newAccount();
  const charges = [1, 2, 3].map(() => account.checkout({ items: items('pro') }).charge!);
  account.refund(charges[0]!, 500);
  account.dispute(charges[1]!);
  return account;
}
const TOTALS = { gross: 9000, fees: -1851, refunds: -500, disputes: -3000, other: 0, net: 3649 };

async function withStripe(account: SandboxAccount) {
  const stripe = await serve(account);
  return { stripe, ledgerhook: await start({ now: account.now, stripe: stripe.url }) };
}

describe('itemising', () => {
  test('asks only about a paid automatic payout, and waits until Stripe has reconciled it', async () => {
    const account = trading();
    const automatic = paid(account, { reconciled: false });
    const manual = paid(account, { amount: 100, schedule: 'manual' });
    const instant = paid(account, { amount: 200, schedule: 'instant' });
    const pending = account.payout({ amount: 300 });
    const { stripe, ledgerhook } = await withStripe(account);
    await ledgerhook.deliverTogether(account.takeEvents());
    await whenPayout(ledgerhook, automatic, 'itemisationNote', 'not reconciled');

    account.reconcilePayout(automatic);
    ledgerhook.clock.advance(120);
    expect(await whenPayout(ledgerhook, automatic, 'itemisation', 'itemised')).toMatchObject({
      amount: 3649,
      totals: TOTALS,
    });
    for (const id of [manual, instant]) {
      expect((await payoutOf(ledgerhook, id)).itemisationNote).toContain('cannot be itemised');
    }
    expect(JSON.stringify(stripe.requests)).not.toMatch(
      new RegExp([manual, instant, pending].join('|')),
    );
  });

  test('goes on from the page at which Stripe went down', async () => {
    const account = newAccount();
    for (let count = 0; count < 120; count++) account.checkout({ items: items('basic') });
    account.takeEvents();
    const id = paid(account);
    const { stripe, ledgerhook } = await withStripe(account);
    stripe.intercept(({ query }) => (query.starting_after ? { status: 503 } : undefined));
    await ledgerhook.deliver(...account.takeEvents());
    await whenPayout(ledgerhook, id, 'itemisationNote', '503');
    stripe.intercept(null);
    ledgerhook.clock.advance(30);
    expect((await whenPayout(ledgerhook, id, 'itemisation', 'itemised')).totals.gross).toBe(
      120_000,
    );
    expect(
      stripe.requests.filter(({ query }) => query.payout && !query.starting_after),
    ).toHaveLength(1);
  });

  test('leaves half of the read budget to recent payouts, and waits while it is used up', async () => {
    const account = trading();
    const old = paid(account);
    account.advance(40 * DAY);
    account.checkout({ items: items('pro') });
    const recent = paid(account);
    const { stripe, ledgerhook } = await withStripe(account);
    const today = new Date(account.now * 1000).toISOString().slice(0, 10);
    const spend = async (calls: number) => {
      await ledgerhook.sql(
        `INSERT INTO ledgerhook.stripe_calls (day, calls) VALUES ('${today}', ${calls})
         ON CONFLICT (day) DO UPDATE SET calls = excluded.calls`,
      );
      ledgerhook.clock.advance(3601);
    };
    await spend(5000);
    await ledgerhook.deliverTogether(account.takeEvents());
    for (const id of [recent, old]) await whenPayout(ledgerhook, id, 'itemisationNote', 'budget');

    await spend(2500);
    await whenPayout(ledgerhook, recent, 'itemisation', 'itemised');
    await until('the old payout is put off for another hour', async () => {
      const [{ itemise_at }] = await ledgerhook.sql(
        'SELECT itemise_at FROM ledgerhook.payouts WHERE id = $1',
        [old],
      );
      return itemise_at - ledgerhook.clock.nowMs() > 1_800_000;
    });
    expect(JSON.stringify(stripe.requests)).not.toContain(old);
    await spend(0);
    await whenPayout(ledgerhook, old, 'itemisation', 'itemised');
  });

  test('a sum that does not match is a difference and an alert', async () => {
    const account = trading();
    account.takeEvents();
    const id = paid(account);
    const { ledgerhook } = await withStripe(account);
    await ledgerhook.deliver(
      edited(ofType(account.takeEvents(), 'payout.paid')[0]!, { amount: 3650 }),
    );
    await whenPayout(ledgerhook, id, 'itemisation', 'mismatch');
    expect((await openKinds(ledgerhook)).alerts).toEqual(['payout_sum_mismatch']);
    expect(await ledgerhook.list('differences')).toMatchObject([
      {
        kind: 'payout_sum_mismatch',
        state: 'open',
        detail: expect.stringMatching(/36.50 USD.*36.49 USD/),
      },
    ]);
  });
});

test('a payout that fails after it was paid is failed, with one alert, in any order and with no key', async () => {
  const ledgerhook = await start({ now: START });
  for (const order of permutations(['created', 'paid', 'failed'])) {
    const account = newAccount();
    const id = account.payout({ amount: 5000 });
    for (const status of ['paid', 'failed'] as const) {
      account.advance(2 * DAY);
      account.setPayoutStatus(id, status);
    }
    const events = account.takeEvents();
    for (const type of order) {
      await ledgerhook.deliver(...ofType(events, `payout.${type}`));
      await payoutOf(ledgerhook, id);
    }
    expect(await payoutOf(ledgerhook, id)).toMatchObject({
      status: 'failed',
      failureCode: 'account_closed',
    });
    expect(await ledgerhook.messages('alert.raised', id)).toMatchObject([
      { kind: 'payout_failed' },
    ]);
  }
  expect((await openKinds(ledgerhook)).differences).toEqual(Array(6).fill('payout_failed'));
});

test('a failed payout raises its alert with no request that asks about payouts', async () => {
  const [account, ledgerhook] = [newAccount(), await start({ now: START })];
  const id = account.payout({ amount: 5000 });
  account.advance(DAY);
  account.setPayoutStatus(id, 'failed');
  await ledgerhook.deliverTogether(account.takeEvents());
  ledgerhook.clock.advance(1);
  await until('there is an alert', async () => (await ledgerhook.messages('alert.raised', id))[0]);
  expect((await openKinds(ledgerhook)).differences).toEqual(['payout_failed']);
});

describe('differences', () => {
  const NONE = { differences: [], alerts: [] };
  const dismiss = (ledgerhook: Ledgerhook, id: unknown, json: object = { note: 'Dealt with' }) =>
    ledgerhook.request(`/v1/admin/differences/${String(id)}/dismiss`, { json });

  function failed(account: SandboxAccount) {
    const id = paid(account, { amount: 5000, schedule: 'manual' });
    account.advance(DAY);
    account.setPayoutStatus(id, 'failed');
    return id;
  }

  test('an import tells of no payout that failed long before it, but of one that fails after it', async () => {
    const account = newAccount();
    const old = failed(account);
    account.advance(30 * DAY);
    const fresh = paid(account, { amount: 5000, schedule: 'manual' });
    account.advance(4 * DAY);
    account.takeEvents();
    const { ledgerhook } = await withStripe(account);
    await reconcile(ledgerhook, { scope: 'import' });
    expect((await payoutOf(ledgerhook, old)).status).toBe('failed');
    expect(await openKinds(ledgerhook)).toEqual(NONE);

    account.advance(60);
    account.setPayoutStatus(fresh, 'failed');
    await ledgerhook.deliver(...account.takeEvents());
    await payoutOf(ledgerhook, fresh);
    expect(await ledgerhook.list('alerts')).toMatchObject([{ subject: fresh }]);
  });

  test('a dismissal is audited once, ends the alert, and outlasts matching and runs', async () => {
    const account = trading();
    const { ledgerhook } = await withStripe(account);
    const id = failed(account);
    await ledgerhook.deliverTogether(account.takeEvents());
    await payoutOf(ledgerhook, id);
    pass(account, ledgerhook, DAY);
    await reconcile(ledgerhook);
    const open = await ledgerhook.list('differences?state=open');
    expect(open.map(({ kind }) => kind).sort()).toEqual(['dispute_open', 'payout_failed']);

    expect((await dismiss(ledgerhook, open[0].id, {})).status).toBe(400);
    for (const none of [999, 'x']) expect((await dismiss(ledgerhook, none)).status).toBe(404);
    for (const difference of [...open, ...open]) {
      expect((await dismiss(ledgerhook, difference.id)).body).toMatchObject({
        id: difference.id,
        state: 'dismissed',
      });
    }
    await upload(ledgerhook, csv(), 'currency=usd');
    await reconcile(ledgerhook);
    expect(await openKinds(ledgerhook)).toEqual(NONE);
    expect(
      await ledgerhook.sql('SELECT action, subject, note FROM ledgerhook.audit_log ORDER BY id'),
    ).toEqual([
      { action: 'reconcile', subject: '1', note: null },
      ...open.map(({ objectId }) => ({
        action: 'dismiss_difference',
        subject: objectId,
        note: 'Dealt with',
      })),
      { action: 'import_statement', subject: '1', note: null },
      { action: 'reconcile', subject: '2', note: null },
    ]);
  });
});

describe('statements', () => {
  const DEPOSIT: Line = ['2027-03-04', '50.00', 'STRIPE TRANSFER'];

  test('a missing payout is a difference and an alert until a statement shows it', async () => {
    const [account, ledgerhook] = [newAccount(), await start({ now: APRIL })];
    const id = paid(account, { amount: 5000 });
    await ledgerhook.deliver(...account.takeEvents());
    await upload(ledgerhook, csv(['2027-03-02', '-1.00', 'Fee']), 'format=csv&currency=usd');
    expect((await payoutOf(ledgerhook, id)).bankMatch).toBe('awaiting');

    expect((await upload(ledgerhook, csv())).body.payouts.missing).toBe(1);
    expect(await openKinds(ledgerhook)).toEqual({
      differences: ['payout_missing'],
      alerts: ['payout_missing'],
    });

    await upload(ledgerhook, csv(DEPOSIT));
    expect(await payoutOf(ledgerhook, id)).toMatchObject({
      bankMatch: 'matched',
      bankLines: [{ day: '2027-03-04' }],
    });
    expect(await openKinds(ledgerhook)).toEqual({ differences: [], alerts: [] });
  });

  test('a deposit is unmatched until its payout is heard of, and again if that fails', async () => {
    const [account, ledgerhook] = [newAccount(), await start({ now: APRIL })];
    const id = paid(account, { amount: 5000, currency: 'jpy', traceId: 'TRACE12345' });
    const file = csv(
      ['2027-03-22', '5000', '=Stripe TRACE12345'],
      ['2027-03-04', '7', 'Pinstripe Ltd'],
    );
    await upload(ledgerhook, file, 'format=csv&currency=JPY');
    expect(await ledgerhook.list('unmatched-deposits')).toMatchObject([{ amount: 5000 }]);

    await ledgerhook.deliver(...account.takeEvents());
    expect(await ledgerhook.list('unmatched-deposits')).toEqual([]);
    expect(await ledgerhook.call('/v1/admin/payouts?format=csv')).toContain(
      `matched,trace_id,2027-03-22,"'=Stripe TRACE12345"`,
    );

    account.advance(DAY);
    account.setPayoutStatus(id, 'failed');
    await ledgerhook.deliver(...account.takeEvents());
    expect(await ledgerhook.list('unmatched-deposits')).toHaveLength(1);
    expect(await ledgerhook.call('/v1/admin/differences?format=csv')).toMatch(
      /^id,kind,.*unmatched_deposit.*payout_failed/s,
    );
  });

  test('overlaps import once, side by side and across formats too, while equal lines stay two', async () => {
    const ledgerhook = await start({ now: APRIL });
    const both = await Promise.all([1, 2].map(() => upload(ledgerhook, csv(DEPOSIT, DEPOSIT))));
    expect(both[0]!.body.imported + both[1]!.body.imported).toBe(2);
    for (const [file, query, imported] of [
      ['TEXT;AMOUNT;DATE\nstripe transfer;50,00;4.3.2027\nRent;-9,00;5.3.2027', MARCH, 1],
      ['Date,Text,Amount,Note\n2027-03-05,Rent,-9.00,checked\n', MARCH, 0],
      [csv(['2027-03-05', '-9.00', 'Lunch']), MARCH, 1],
      [csv(['2027-03-05', '-9.00', 'Rent']), `${MARCH}&account=main`, 0],
      [csv(['2027-03-05', '-9.00', 'Rent']), `${MARCH}&account=savings`, 1],
      [ofx(DEPOSIT, DEPOSIT, DEPOSIT), 'format=ofx', 1],
      [camt(DEPOSIT, DEPOSIT, DEPOSIT), 'format=camt053', 0],
    ] as const) {
      expect((await upload(ledgerhook, file, query)).body).toMatchObject({ imported });
    }
    expect(await ledgerhook.list('unmatched-deposits')).toHaveLength(3);
  });

  test('an operator settles an ambiguous payout, which leaves one line for the other', async () => {
    const [account, ledgerhook] = [newAccount(), await start({ now: APRIL })];
    const [first, second] = [paid(account, { amount: 5000 }), paid(account, { amount: 5000 })];
    await ledgerhook.deliver(...account.takeEvents());
    expect((await upload(ledgerhook, csv(DEPOSIT, DEPOSIT))).body.payouts.ambiguous).toBe(2);

    const lineId = (await payoutOf(ledgerhook, first)).bankLines[1].id;
    const settle = async (id: string) =>
      (await ledgerhook.request(`/v1/admin/payouts/${id}/match`, { json: { lineId } })).status;
    expect([await settle(first), await settle(second), await settle('po_none')]).toEqual([
      204, 409, 404,
    ]);
    const page = await ledgerhook.call('/v1/admin/payouts?limit=1');
    const rest = await ledgerhook.list(`payouts?cursor=${page.nextCursor}`);
    expect([...page.data, ...rest].map(({ matchedBy }) => matchedBy)).toEqual([
      'amount',
      'operator',
    ]);

    await ledgerhook.call(`/v1/admin/payouts/${first}/match`, { method: 'DELETE' });
    expect(await ledgerhook.list('payouts?bankMatch=ambiguous')).toHaveLength(2);
    expect(
      await ledgerhook.sql('SELECT action, subject FROM ledgerhook.audit_log ORDER BY id'),
    ).toEqual([
      { action: 'import_statement', subject: '1' },
      { action: 'match_payout', subject: first },
      { action: 'unmatch_payout', subject: first },
    ]);
  });
});

describe('the report', () => {
  function month() {
    const account = trading();
    paid(account, { amount: 1000, schedule: 'manual' });
    advanceTo(account, APRIL - DAY);
    paid(account);
    const events = account.takeEvents();
    const outside = edited(ofType(events, 'invoice.paid')[0]!, {
      id: 'in_outside',
      amount_paid: 0,
    });
    return { account, events: [...events, outside] };
  }
  const BALANCES = { currency: 'usd', payouts: 1000, inTransit: 2649, paidOutsideStripe: 3000 };

  test("closes a month from Stripe's balance transactions, or says why it cannot", async () => {
    const { account, events } = month();
    account.advance(2 * DAY);
    const { stripe, ledgerhook } = await withStripe(account);
    await ledgerhook.deliverTogether(events);
    expect((await ledgerhook.call(REPORT)).currencies).toMatchObject([{ ...TOTALS, ...BALANCES }]);
    expect(await ledgerhook.call(`${REPORT}&format=csv`)).toContain(
      'usd,90.00,-18.51,-5.00,-30.00,0.00,36.49,10.00,26.49',
    );
    stripe.intercept(() => ({ status: 403 }));
    expect(await ledgerhook.request(REPORT)).toMatchObject({
      status: 502,
      body: { detail: expect.stringContaining('STRIPE_SECRET_KEY') },
    });
  });

  test('a month runs from its opening balance to its closing one, and each figure is its rows', async () => {
    const { account, events } = month();
    account.advance(2 * DAY);
    account.checkout({ items: items('pro') });
    const { ledgerhook } = await withStripe(account);
    await ledgerhook.deliverTogether(events);
    const monthOf = async (name: string) =>
      (await ledgerhook.call(`/v1/admin/month?month=${name}`)).currencies[0];
    const { currency, days, openingBalance, ...march } = await monthOf('2027-03');
    expect({ currency, openingBalance, ...march }).toMatchObject({
      ...TOTALS,
      ...BALANCES,
      openingBalance: 0,
      paidOut: -3649,
      closingBalance: 0,
    });
    expect([days.length, days[0].balance, days[30].balance]).toEqual([31, 2649, 0]);
    for (const [figure, sum] of Object.entries(march)) {
      const rows = await ledgerhook.call(
        `/v1/admin/month/rows?month=2027-03&currency=usd&figure=${figure}`,
      );
      expect([figure, rows.sum]).toEqual([figure, sum]);
    }
    // Three renewals and a new purchase, each of 30.00 less a fee of 2.9% and 0.30.
    expect(await monthOf('2027-04')).toMatchObject({ openingBalance: 0, closingBalance: 4 * 2883 });
    expect(await monthOf('2027-05')).toMatchObject({
      openingBalance: 4 * 2883,
      closingBalance: 4 * 2883,
    });
  });

  test('with no key gives what events tell, and no fees', async () => {
    const ledgerhook = await start({ now: APRIL });
    await ledgerhook.deliverTogether(month().events);
    expect(await ledgerhook.call(REPORT)).toMatchObject({
      source: 'events',
      currencies: [{ ...TOTALS, ...BALANCES, fees: null, other: null, net: null }],
    });
    expect((await ledgerhook.call('/v1/admin/month?month=2027-03')).currencies).toMatchObject([
      { ...TOTALS, ...BALANCES, fees: null, other: null, net: null, closingBalance: null },
    ]);
  });
});
