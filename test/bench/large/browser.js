// The console as an operator sees it: from the address bar until nothing on the page is loading.
import { chromium } from '@playwright/test';
import { launchOptions } from '../../console/launch-options.js';
import { timed } from '../calls.js';
import { attempt } from '../outcome.js';
import { KEYS } from '../requests.js';
import { say, serve, spread } from './site.js';

const TRIES = 5;

async function untilShown(page, text) {
  await page.waitForFunction(
    (wanted) =>
      document.querySelector('main')?.textContent.includes(wanted) &&
      !document.querySelector('.loading'),
    text,
  );
  const [trouble] = await page.getByRole('alert').allTextContents();
  if (trouble) throw new Error(trouble);
}

async function timePages(site, page, url) {
  const { people, veteran, busy } = site;
  const member = people.member(1);
  const open = (path, text) => async () => {
    await page.goto(url + path);
    await untilShown(page, text);
  };
  const ofCustomer = ({ customer, subscription }) => open(`/customer?id=${customer}`, subscription);
  const lookUp = async (turn) => {
    const { customer, subscription } = people.member(2 + turn);
    await page.getByRole('combobox', { name: 'Search' }).fill(customer);
    await page.keyboard.press('Enter');
    await untilShown(page, subscription);
  };

  await open(`#key=${KEYS.ADMIN_API_KEY}`, 'Overview')();
  for (const [label, show] of Object.entries({
    overview: open('', 'Overview'),
    events: open('/events', 'evt_'),
    messages: open('/messages', 'http://'),
    'dead letters': open('/dead-letters', 'Replay all'),
    reconciliation: open('/reconciliation', 'Differences'),
    payouts: open('/payouts', 'po_'),
    'audit log': open('/audit', 'Audit log'),
    'an event': open(`/event?id=${member.event}`, member.customer),
    'a customer': ofCustomer(member),
    'the ten-year customer': ofCustomer(veteran),
    'the busy customer': ofCustomer(busy),
    "the busy customer's subscription": open(`/object?id=${busy.subscription}`, busy.customer),
    'from the search box to a customer': lookUp,
  })) {
    await attempt(`browser: ${label}`, async () => {
      const times = [];
      while (times.length < TRIES) times.push((await timed(() => show(times.length))).ms);
      say(site, `in a browser: ${label}`, spread(times));
    });
  }
}

export async function browser(site) {
  const running = await chromium.launch(launchOptions());
  try {
    const page = await running.newPage();
    await serve(site, 'browser', ({ port }) =>
      timePages(site, page, `http://127.0.0.1:${port}/console`),
    );
  } finally {
    await running.close();
  }
}
