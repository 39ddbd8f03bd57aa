import { AxeBuilder } from '@axe-core/playwright';
import { expect } from '@playwright/test';
import { startLedgerhook } from '../../dist/libs/testing/src/index.js';
import { button, card, rowOf, test } from './fixtures.js';

const policy = new URL('../../ledgerhook.example.yaml', import.meta.url);

test('the sandbox page plays a failed renewal, and stays signed in as time moves', async ({
  page,
}, testInfo) => {
  const billing = await startLedgerhook({ policy, now: '2027-03-01' });
  const reason = async () => (await billing.client.check('acme', 'sso')).reason;
  const acme = rowOf(card(page, 'Customers'), 'acme');
  const dialog = page.getByRole('dialog');
  try {
    await page.goto(`${billing.url}/console/sandbox#key=${billing.adminKey}`);
    await button(page, 'Subscribe').click();
    await dialog.getByLabel('Customer').fill('acme');
    await dialog.getByLabel('Quantity').fill('3');
    await button(dialog, 'Subscribe').click();
    await expect(acme).toContainText('3 × pro, active');

    await button(acme, 'Fail payments').click();
    await expect(button(acme, 'Recover payments')).toBeVisible();
    await button(acme, 'Renew').click();
    await expect(acme).toContainText('past_due');
    await button(page, '+1 week').click();
    await expect(card(page, 'Clock')).toContainText('2027-04-08 01:00:00');
    await expect(card(page, 'Latest messages')).toContainText('invoice.payment_failed');
    expect(await reason()).toBe('payment_failed');
    await page.screenshot({ path: testInfo.outputPath('sandbox.png'), fullPage: true });
    const { violations } = await new AxeBuilder({ page }).withTags(['wcag2a', 'wcag2aa']).analyze();
    expect(violations).toEqual([]);

    await button(acme, 'Recover payments').click();
    await expect(acme).toContainText('active');
    await button(acme, 'Change').click();
    await dialog.getByLabel('Plan').selectOption('enterprise');
    await button(dialog, 'Change').click();
    await expect(acme).toContainText('3 × enterprise');
    await button(acme, 'Cancel').click();
    await button(dialog, 'Cancel it').click();
    await expect(acme).not.toContainText('enterprise');

    await button(page, 'Reset').click();
    await button(dialog, 'Reset').click();
    await expect(card(page, 'Customers')).toContainText('Nobody has bought anything yet.');
    await expect(card(page, 'Clock')).toContainText('2027-03-01 00:00:00');
  } finally {
    await billing.stop();
  }
});
