const DAY = 86_400;

/** The Stripe account that the pages' reader has had for some weeks, at the stand-in. */
export async function serveStripeAccount() {
  const { SandboxAccount, serveSandbox } = await import('../../dist/libs/sandbox/src/index.js');
  const startsAt = Math.floor(Date.now() / 1000) - 45 * DAY;
  const account = new SandboxAccount({ startsAt, seed: 'docs' });
  for (const [plan, name, amount] of [
    ['basic', 'Basic', 1000],
    ['pro', 'Pro', 3000],
  ]) {
    const product = account.createProduct({ id: `prod_${plan}`, name });
    account.createPrice({ id: `price_${plan}`, product, amount });
  }
  const subscribe = (name, price, quantity) =>
    account.createSubscription({
      customer: account.createCustomer({ id: `cus_${name}` }),
      items: [{ price, quantity }],
    }).subscription;

  subscribe('acme', 'price_pro', 5);
  subscribe('globex', 'price_basic', 2);
  const canceled = subscribe('initech', 'price_pro', 1);
  account.advance(20 * DAY);
  account.cancel(canceled);
  account.advance(25 * DAY);
  return serveSandbox(account);
}
