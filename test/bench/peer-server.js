import { createRequire } from 'node:module';
import Fastify from 'fastify';

// The ES module build looks for its migrations through __dirname, which it does not have.
const require = createRequire(import.meta.url);
const { runMigrations, StripeSync } = require('@supabase/stripe-sync-engine');
const Stripe = require('stripe');

const { DATABASE_URL, STRIPE_WEBHOOK_SECRET, STRIPE_STUB_PORT } = process.env;
const STRIPE_KEY = 'sk_test_stub';

await runMigrations({
  databaseUrl: DATABASE_URL,
  schema: 'stripe',
  // A failed migration is otherwise passed over in silence.
  logger: {
    info() {},
    error(error) {
      throw error;
    },
  },
});

const sync = new StripeSync({
  poolConfig: { connectionString: DATABASE_URL },
  stripeSecretKey: STRIPE_KEY,
  stripeWebhookSecret: STRIPE_WEBHOOK_SECRET,
  revalidateObjectsViaStripeApi: [],
  backfillRelatedEntities: false,
  autoExpandLists: false,
});
// It has no setting for the API's address.
sync.stripe = new Stripe(STRIPE_KEY, {
  protocol: 'http',
  host: '127.0.0.1',
  port: STRIPE_STUB_PORT,
  telemetry: false,
});

const app = Fastify();
app.addContentTypeParser('application/json', { parseAs: 'buffer' }, (_, body, done) =>
  done(null, body),
);

app.post('/webhooks/stripe', async ({ body, headers }) => {
  await sync.processWebhook(body, headers['stripe-signature']);
  return { received: true };
});

app.get('/v1/customers/:customer/entitlements/:feature', async ({ params: { customer } }) => {
  const { rowCount } = await sync.postgresClient.pool.query({
    name: 'lookup',
    text: `SELECT 1 FROM stripe.subscriptions WHERE customer = $1 AND status IN ('active', 'trialing')`,
    values: [customer],
  });
  return { customer, allowed: rowCount > 0 };
});

app.get('/constant', () => ({ customer: 'anyone', allowed: true }));

console.log(`Listening on ${await app.listen({ host: '127.0.0.1', port: 0 })}.`);
