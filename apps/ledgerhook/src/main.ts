#!/usr/bin/env node
import { setFlagsFromString } from 'node:v8';
import { Command, Option } from 'commander';
import type { Role } from '@ledgerhook/platform';
import { VERSION } from './version.js';

// Left alone, V8 lets the heap reach four times what is live before it collects.
setFlagsFromString('--heap-growing-percent=60');

// Each command is loaded when it is run, so that `--help` does not wait for NestJS.
const program = new Command('ledgerhook')
  .description('Turns Stripe webhooks into right answers to "what may this customer use?"')
  .version(VERSION)
  .showHelpAfterError();

program
  .command('serve')
  .description('migrate the database and run the service')
  .addOption(
    new Option('--role <role>', 'what this process does')
      .choices(['all', 'api', 'worker'])
      .default('all'),
  )
  .action(async ({ role }: { role: Role }) => (await import('./commands/serve.js')).serve(role));

program
  .command('doctor')
  .description('check the set-up, and say how to mend what is wrong; exits 1 on a failure')
  .option('--json', 'print the findings as JSON')
  .action(async (options: { json?: true }) =>
    (await import('./commands/doctor/doctor.js')).doctor(options),
  );

program
  .command('send')
  .description('sign event files and deliver them to the running service')
  .argument('<file...>', 'JSON files, each with one Stripe event')
  .option('--url <url>', 'the webhook endpoint (default: from HOST and PORT)')
  .action(async (files: string[], { url }: { url?: string }) =>
    (await import('./commands/send.js')).send(files, url),
  );

program
  .command('bank')
  .description('work with bank statements')
  .command('import')
  .description('import a statement into the running service, and match payouts against it')
  .argument('<file>', 'a CSV, OFX or CAMT.053 file')
  .option('--format <format>', "csv, ofx or camt053 (default: from the file's name)")
  .option('--currency <code>', 'for lines that name none')
  .option('--date-order <order>', 'dmy, mdy or ymd, where the dates do not show it')
  .option('--decimal <mark>', 'point or comma, where the amounts do not show it')
  .option('--date-column <name>', 'the header of the dates')
  .option('--amount-column <name>', 'the header of the amounts')
  .option('--encoding <name>', 'such as windows-1252 or utf-16 (default: utf-8)')
  .option('--account <name>', 'keeps the lines of two bank accounts apart')
  .option('--from <date>', 'the first day that the statement covers')
  .option('--to <date>', 'the last day that it covers')
  .option('--url <url>', 'the service (default: from HOST and PORT)')
  .action(async (file: string, options: Record<string, string>) =>
    (await import('./commands/bank-import.js')).importStatement(file, options),
  );

program
  .command('report')
  .description("show a period's money for each currency, from the running service")
  .requiredOption('--from <date>', 'the first day, such as 2027-03-01')
  .requiredOption('--to <date>', 'the last day, which is included')
  .addOption(new Option('--format <format>').choices(['table', 'csv', 'json']).default('table'))
  .option('--account <id>', 'a connected account, in place of your own')
  .option('--url <url>', 'the service (default: from HOST and PORT)')
  .action(async (options: Record<string, string>) =>
    (await import('./commands/report.js')).printReport(options),
  );

program
  .command('erase')
  .description("have the running service remove a customer's personal data, for good")
  .argument('<customer>', 'its Stripe id or yours')
  .option('--note <text>', 'why, for the audit log', 'Erased from the command line')
  .option('--url <url>', 'the service (default: from HOST and PORT)')
  .action(async (customer: string, options: { note: string; url?: string }) =>
    (await import('./commands/erase.js')).erase(customer, options),
  );

program
  .command('backup')
  .description('write the whole database to a new file, while the service runs or not')
  .argument('<file>', 'such as ledgerhook-2027-03-01.gz')
  .action(async (file: string) => (await import('./commands/backup.js')).backup(file));

program
  .command('restore')
  .description('fill an empty database from a backup')
  .argument('<file>', 'what backup wrote')
  .action(async (file: string) => (await import('./commands/backup.js')).restore(file));

program
  .command('demo')
  .description('play a short billing story through the service, on a temporary database')
  .action(async () => (await import('./commands/demo.js')).demo());

program
  .command('reconcile')
  .description(
    'have the running service compare with Stripe; exits 0 if completed, 2 if partial, 1 if failed',
  )
  .option('--full', 'everything, and not only what is recent or unsettled')
  .option('--dry-run', 'record the differences, and repair nothing')
  .option('--customer <id>', 'one customer, by its Stripe id or yours')
  .action(async ({ full, ...options }: { full?: true; dryRun?: true; customer?: string }) =>
    (await import('./commands/reconcile.js')).reconcile({
      scope: full ? 'full' : 'recent',
      ...options,
    }),
  );

program
  .command('import')
  .description('have the running service bring in an existing Stripe account')
  .action(async () => (await import('./commands/reconcile.js')).reconcile({ scope: 'import' }));

program
  .command('policy')
  .description('work with policy files')
  .command('check')
  .description('validate a policy file, and show who would gain or lose what under it')
  .argument('<file>', 'the policy file')
  .action(async (file: string) => (await import('./commands/policy-check.js')).checkPolicy(file));

try {
  await program.parseAsync();
} catch (error) {
  const { StartupError } = await import('@ledgerhook/platform');
  // Never the error object: some carry the values that they were about.
  console.error(error instanceof StartupError ? error.message : (error as Error).stack);
  process.exit(1);
}
