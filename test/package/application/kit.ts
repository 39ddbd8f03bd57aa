// Prints whether a customer has single sign-on, before and after they subscribe.
import { startLedgerhook } from 'ledgerhook/testing';

async function main() {
  const billing = await startLedgerhook({
    policy: 'node_modules/ledgerhook/ledgerhook.example.yaml',
  });
  console.log((await billing.client.check('acme', 'sso')).allowed);
  await billing.subscribe('acme', 'pro');
  console.log((await billing.client.check('acme', 'sso')).allowed);
  await billing.stop();
}

void main();
