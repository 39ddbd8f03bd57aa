import { existsSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { parsePolicy } from '@ledgerhook/entitlements';
import { errorText, StartupError } from '@ledgerhook/platform';
import {
  checkEnvironment,
  processVariables,
  stripeAccountsOf,
  type Environment,
} from '@ledgerhook/settings';
import {
  EVENTS_ALSO_USED,
  EVENTS_FOR_ACCESS,
  StripeInspector,
  type Catalog,
} from '@ledgerhook/stripe';
import { printable } from '../output.js';
import { draftPlans, type DraftPlan } from './draft.js';
import { firstImport } from './first-import.js';
import { policyText } from './policy-text.js';

const PLANS_SHOWN = 12;

const WITHOUT = {
  Products: "plans are named by product id, and have none of Stripe's features",
  Features: "plans have none of the features of Stripe's Entitlements",
  Subscriptions: 'products that were made during a checkout are missing, and an import would fail',
};

export interface InitOptions {
  /** Undefined where neither flag was given. */
  import?: boolean;
  force?: true;
  url?: string;
}

async function catalogOf(environment: Environment): Promise<Catalog> {
  const { STRIPE_SECRET_KEY: key, STRIPE_API_BASE: base } = environment;
  if (!key) {
    throw new StartupError(
      'Set STRIPE_SECRET_KEY, in .env or the environment. A restricted key with read access is enough.\n' +
        'To start with no Stripe account, copy ledgerhook.example.yaml from the package instead.',
    );
  }
  const mode = key.includes('_live_') ? 'live' : 'test';
  console.log(`Reading the products of your Stripe account, in ${mode} mode...`);
  const accounts = stripeAccountsOf(environment);
  const catalog = await new StripeInspector(key, base ? new URL(base) : null, accounts)
    .catalog()
    .catch((error: unknown) => {
      throw new StartupError(`${errorText(error)} Nothing was written.`);
    });
  if (catalog.unreadable.includes('Prices')) {
    throw new StartupError(
      `STRIPE_SECRET_KEY may not read ${catalog.unreadable.join(', ')}. Give it read access in Stripe's Dashboard, under API keys. Nothing was written.`,
    );
  }
  if (catalog.products.length === 0) {
    throw new StartupError(
      `The account has no products in ${mode} mode, so nothing was written. Add them in Stripe's Dashboard, and run this again.`,
    );
  }
  return catalog;
}

function findings(plans: DraftPlan[], { unreadable }: Catalog): string[] {
  const names = plans.slice(0, PLANS_SHOWN).map(({ name }) => name);
  const questions = plans.filter(({ question }) => question);
  return [
    `  ${names.join(', ')}${plans.length > PLANS_SHOWN ? ', ...' : ''}`,
    ...questions.slice(0, PLANS_SHOWN).map(({ name, question }) => `Check ${name}. ${question}`),
    ...(questions.length > PLANS_SHOWN ? ['The file marks more of these with CHECK.'] : []),
    ...Object.entries(WITHOUT)
      .filter(([what]) => unreadable.some((one) => one === what))
      .map(
        ([what, effect]) =>
          `The key may not read ${what}, so ${effect}. Give it read access, and run this again with --force.`,
      ),
  ];
}

function endpointSteps(): string[] {
  const wrapped = (events: string[]): string[] =>
    events
      .join(' ')
      .match(/\S.{0,90}(?= |$)/g)!
      .map((line) => `    ${line}`);
  return [
    "In Stripe's Dashboard, add a webhook endpoint for https://YOUR_HOST/webhooks/stripe, and set",
    'STRIPE_WEBHOOK_SECRET to its signing secret. Subscribe it to these events.',
    '  They decide access:',
    ...wrapped(EVENTS_FOR_ACCESS),
    '  They keep messages, billing pages and payouts up to date:',
    ...wrapped(EVENTS_ALSO_USED),
  ];
}

/** Only a typed yes counts. With no terminal there is nobody to ask. */
async function agrees(question: string): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stdout.isTTY) return false;
  console.log(question);
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  terminal.setPrompt('Import now? [y/N] ');
  terminal.prompt();
  const answer = await terminal[Symbol.asyncIterator]().next();
  terminal.close();
  return /^y(es)?$/i.test(String(answer.value).trim());
}

export async function init(options: InitOptions): Promise<void> {
  const variables = processVariables();
  const environment = checkEnvironment(variables);
  const file = environment.POLICY_FILE;
  const exists = existsSync(file);
  if (exists && !options.force) {
    throw new StartupError(
      `${file} exists, and was left as it is. Pass --force to replace it, or set POLICY_FILE to write another.`,
    );
  }

  const catalog = await catalogOf(environment);
  const plans = draftPlans(catalog.products);
  const text = policyText(plans, catalog.metadataKeys);
  parsePolicy(text, 'The policy for this account');
  try {
    writeFileSync(file, text, { flag: options.force ? 'w' : 'wx' });
  } catch (error) {
    throw new StartupError(`${file} cannot be written: ${errorText(error)}`);
  }
  const count = `${plans.length.toLocaleString('en')} ${plans.length === 1 ? 'plan' : 'plans'}`;
  const report = [
    `${exists ? 'Replaced' : 'Wrote'} ${file}, with ${count}:`,
    ...findings(plans, catalog),
    '',
    ...endpointSteps(),
    '',
  ];
  console.log(report.map(printable).join('\n'));

  const imports =
    options.import ??
    (await agrees(
      'An import gives your existing customers their access. It only reads from Stripe.\n' +
        'If the service has no policy yet, this one is put in force.',
    ));
  if (imports) {
    await firstImport(variables, options.url).catch((error: unknown) => {
      if (!(error instanceof StartupError)) throw error;
      throw new StartupError(
        `${error.message}\n${file} is written, but the import did not finish. With the service running, run: ledgerhook import`,
      );
    });
  }
  console.log(
    [
      `${imports ? '\n' : 'Nothing was imported.\n\n'}Next, say in ${file} what each plan gives. Then:`,
      '  npx ledgerhook serve    runs the service; restart it after each change to the policy',
      ...(imports ? [] : ['  npx ledgerhook import   brings in your existing customers']),
      '  npx ledgerhook doctor   checks the set-up',
    ].join('\n'),
  );
}
