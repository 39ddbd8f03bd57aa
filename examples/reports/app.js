import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import cookieSession from 'cookie-session';
import express from 'express';
import {
  InsufficientCredits,
  InvalidMessage,
  requireEntitlement,
  ServiceUnreachable,
  SettlementFailed,
  verifyMessage,
} from 'ledgerhook-client';

const SUMMARY_WORDS_MAX = 50;
const MAILS = {
  'trial.ending': 'Your trial ends soon',
  'invoice.payment_failed': 'Your payment failed',
};

export function createApp({ ledgerhook, secrets, paymentLink, summarize, sendMail }) {
  const app = express();
  app.set('view engine', 'ejs');
  app.set('views', fileURLToPath(new URL('views', import.meta.url)));

  // The signature covers the exact bytes, so this route comes before any body parser.
  const handled = new Set(); // In your application, a table.
  app.post('/messages', express.raw({ type: 'application/json' }), async (req, res) => {
    const { id, type, data } = verifyMessage(req.body ?? '', req.headers, secrets.webhook);
    // A message may come twice. If the mail throws, the 500 makes Ledgerhook send it again.
    if (MAILS[type] && !handled.has(id)) {
      await sendMail(data.customer, MAILS[type]);
      handled.add(id);
    }
    res.sendStatus(204);
  });

  app.use(express.urlencoded(), cookieSession({ secret: secrets.session, sameSite: 'lax' }));

  app.get('/', (_req, res) => res.render('signup'));

  // Sign-up, with a trial that needs no card. Ledgerhook knows the customer by your own id.
  app.post('/signup', async (req, res) => {
    if (!req.session.workspace) {
      const workspace = `ws_${randomUUID()}`;
      await ledgerhook.startTrial(workspace, 'pro');
      req.session.workspace = workspace;
    }
    res.redirect(303, '/billing');
  });

  app.use((req, res, next) => (req.session.workspace ? next() : res.redirect(303, '/')));

  // A gated feature.
  const customer = (req) => req.session.workspace;
  app.get(
    '/reports',
    requireEntitlement(ledgerhook, { feature: 'reports', customer }),
    (_req, res) => res.json({ reports: ['Revenue', 'Churn'] }),
  );

  // A metered job. It holds the most that it may use, and is charged for what it did use.
  app.post('/summaries', async (req, res) => {
    const text = req.body?.text;
    if (typeof text !== 'string') return res.status(400).json({ error: 'Send a text.' });
    // A key is charged once, so it is your id for the job, and never one that the caller chose.
    const hold = { amount: SUMMARY_WORDS_MAX, idempotencyKey: randomUUID() };
    try {
      const { value } = await ledgerhook.withCredits(customer(req), 'words', hold, async () => {
        const words = await summarize(text, SUMMARY_WORDS_MAX);
        return { used: words.length, value: words.join(' ') };
      });
      res.json({ summary: value });
    } catch (error) {
      if (!(error instanceof SettlementFailed)) throw error;
      // The work is done, so the user gets it. To charge for it, call `settle` again later.
      console.error(error);
      res.json({ summary: error.result.value });
    }
  });

  // The billing page, from one call.
  app.get('/billing', async (req, res) => {
    const summary = await ledgerhook.customer(customer(req));
    const upgradeUrl = `${paymentLink}?client_reference_id=${customer(req)}`;
    res.render('billing', { ...summary, upgradeUrl });
  });

  // The Payment Link leads to /welcome?checkout={CHECKOUT_SESSION_ID}, often before Stripe's webhook comes.
  app.get('/welcome', async (req, res) => {
    const { checkout } = req.query;
    const state = await ledgerhook
      .checkoutState(checkout)
      .then((known) => (known === 'unknown' ? ledgerhook.syncCheckout(checkout) : known))
      // The buyer has paid, so no failure here may look like a reason to pay again.
      .catch((error) => console.warn(error.message));
    if (state === 'ready') return res.redirect(303, '/billing');
    if (state === 'failed') return res.send('The payment failed. <a href="/billing">Try again</a>');
    res.set('refresh', '3').send('We are confirming your payment.');
  });

  app.use((error, _req, res, next) => {
    if (error instanceof InsufficientCredits) res.status(402).json({ error: error.message });
    else if (error instanceof InvalidMessage) res.status(400).json({ error: error.message });
    else if (error instanceof ServiceUnreachable) res.status(503).json({ error: 'Try again.' });
    else next(error);
  });

  return app;
}
