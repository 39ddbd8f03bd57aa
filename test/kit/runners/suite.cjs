const assert = require('node:assert/strict');
const events = require('node:events');
const { createServer } = require('node:http');
const { text } = require('node:stream/consumers');
const { Webhook } = require('standardwebhooks');

/** The same tests for every runner. Both use one customer's name, so they fail if files or tests meet. */
module.exports = function suite(startLedgerhook, { beforeAll, beforeEach, afterAll, test }) {
  let billing;
  const received = [];
  const application = createServer((request, response) => {
    void text(request)
      .then((body) => new Webhook(billing.webhookSecret).verify(body, request.headers))
      .then((message) => received.push(message.type))
      .catch(() => (response.statusCode = 400))
      .finally(() => response.end());
  });
  const reason = async () => (await billing.client.check('acme', 'sso')).reason;

  beforeAll(async () => {
    await events.once(application.listen(0, '127.0.0.1'), 'listening');
    billing = await startLedgerhook({
      policy: 'node_modules/ledgerhook/ledgerhook.example.yaml',
      webhookUrl: `http://127.0.0.1:${application.address().port}/billing`,
    });
  });
  beforeEach(() => billing.reset());
  afterAll(async () => {
    await billing.stop();
    application.close();
  });

  test('a failed payment ends access after the grace period', async () => {
    await billing.subscribe('acme', 'pro', { quantity: 3, trial: '14d' });
    await billing.failPayments('acme');
    await billing.advance('15d');
    assert.equal(await reason(), 'grace');
    await billing.advance(new Date(billing.now.getTime() + 7 * 86_400_000));
    assert.equal(await reason(), 'payment_failed');
    assert.ok(received.includes('invoice.payment_failed'));
  });

  test('the next test starts afresh', async () => {
    assert.equal(await reason(), 'not_entitled');
    assert.equal(billing.messages.length, 0);
    await assert.rejects(billing.subscribe('acme', 'gold'), /no plan "gold"/);
  });
};
