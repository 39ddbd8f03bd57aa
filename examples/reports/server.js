import { LedgerhookClient } from 'ledgerhook-client';
import { createApp } from './app.js';

function setting(name) {
  if (!process.env[name]) throw new Error(`Set ${name}. sandbox.env lists the settings.`);
  return process.env[name];
}

const app = createApp({
  ledgerhook: new LedgerhookClient({
    url: setting('LEDGERHOOK_URL'),
    apiKey: setting('APP_API_KEY'),
    // In an outage, each customer keeps the last answer that this process saw.
    whenUnreachable: { lastKnownOr: 'deny' },
    onUnreachable: (error) => console.warn(error.message),
  }),
  secrets: { webhook: setting('APP_WEBHOOK_SECRET'), session: setting('SESSION_SECRET') },
  paymentLink: setting('PAYMENT_LINK'),
  // These two stand for your model and your mail service.
  summarize: async (text, wordsMax) => (text.match(/\S+/g) ?? []).slice(0, wordsMax),
  sendMail: async (workspace, subject) => console.log(`Mail to ${workspace}: ${subject}`),
});

const server = app.listen(process.env.APP_PORT ?? 4000, '127.0.0.1', (error) => {
  if (error) throw error;
  console.log(`Listening on http://127.0.0.1:${server.address().port}`);
});
