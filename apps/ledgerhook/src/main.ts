#!/usr/bin/env node
import { Command, Option } from 'commander';
import type { Role } from '@ledgerhook/settings';
import type { InitOptions } from './commands/init/init.js';
import type { OutputOptions } from './commands/output.js';
import type { PolicyCheckOptions } from './commands/policy-check.js';
import type { ReplayOptions } from './commands/replay.js';
import type { SandboxFlags } from './commands/sandbox/start.js';
import { VERSION } from './version.js';

// Each command is loaded when it is run, so that `--help` does not wait for NestJS.
const program = new Command('ledgerhook')
  .description('Turns Stripe webhooks into right answers to "what may this customer use?"')
  .version(VERSION)
  .showHelpAfterError();

program
  .command('init')
  .description("write a first policy from your Stripe account's products, and offer the import")
  .option('--import', 'import the existing customers without asking')
  .option('--no-import', 'do not import, and do not ask')
  .option('--force', 'replace the policy file if there is one')
  .option('--url <url>', 'the service, if one is running (default: from HOST and PORT)')
  .action(async (options: InitOptions) => (await import('./commands/init/init.js')).init(options));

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
  .command('migrate')
  .description('bring the database up to date and exit, as the release step of a deploy')
  .action(async () => (await import('./commands/migrate.js')).migrateDatabase());

program
  .command('doctor')
  .description('check the set-up, and say how to fix what is wrong; exits 1 on a failure')
  .option('--json', 'print the findings as JSON')
  .action(async (options: { json?: true }) =>
    (await import('./commands/doctor/doctor.js')).doctor(options),
  );

/** A command that asks the running service, and can print its answer as JSON. */
function askingCommand(name: string, description: string, parent = program): Command {
  return parent
    .command(name)
    .description(description)
    .option('--json', 'print the answer as JSON')
    .option('--url <url>', 'the service (default: from HOST and PORT)');
}

askingCommand('status', 'show what is waiting, and the open alerts').action(
  async (options: OutputOptions) => (await import('./commands/status.js')).printStatus(options),
);

askingCommand('explain', "show a customer's access and why, or the fate of an event or object")
  .argument('<id>', 'a customer, event, object or request id')
  .action(async (id: string, options: OutputOptions) =>
    (await import('./commands/explain.js')).explain(id, options),
  );

askingCommand('replay', 'process events again; exits 1 unless each named one ends processed')
  .argument('[event...]', 'event ids')
  .option('--dead', 'every dead event')
  .option('--dead-messages', 'send every dead message again')
  .option('--cause <text>', 'only the dead of this cause, as the console shows it')
  .option('--dry-run', 'only count them')
  .option('--account <id>', 'where two accounts have an event of this id')
  .action(async (ids: string[], options: ReplayOptions) =>
    (await import('./commands/replay.js')).replay(ids, options),
  );

program
  .command('send')
  .description('sign event files and deliver them to the running service')
  .argument('<file...>', 'JSON files, each with one Stripe event, or folders of them')
  .option('--url <url>', 'the webhook endpoint (default: from HOST and PORT)')
  .action(async (files: string[], { url }: { url?: string }) =>
    (await import('./commands/send.js')).send(files, url),
  );

program
  .command('bank')
  .description('work with bank statements')
  .command('import')
  .description('import a statement into the running service, and match payouts against it')
  .argument('<file>', 'a CSV, xlsx, OFX, CAMT or MT940 file, or a zip of them')
  .option('--format <format>', 'csv, xlsx, ofx, camt053 or mt940 (default: from the content)')
  .option('--currency <code>', 'for lines that name none')
  .option('--date-order <order>', 'dmy, mdy or ymd, where the dates do not show it')
  .option('--decimal <mark>', 'point or comma, where the amounts do not show it')
  .option('--date-column <column>', 'the dates; a column is a header, a number from 1, or none')
  .option('--amount-column <column>', 'the amounts')
  .option('--debit-column <column>', 'money that left')
  .option('--credit-column <column>', 'money that came in')
  .option('--direction-column <column>', 'marks such as C and D')
  .option('--currency-column <column>', 'currency codes')
  .option('--status-column <column>', 'statuses such as Pending')
  .option('--balance-column <column>', 'the running balance')
  .option('--debit-marks <values>', 'the directions that mean that money left, such as D,Fee')
  .option('--booked-marks <values>', 'the statuses that mean booked, such as Done,Paid')
  .option('--blank-amounts <use>', 'skip, to pass over dated rows with no amount (default: refuse)')
  .option('--signs <signs>', 'as-written, reversed (a plus is money that left) or plus-only')
  .option('--balances <use>', 'ignore, if the lines need not add up to them (default: check)')
  .option('--opening-balance <amount>', 'the balance before the oldest row')
  .option('--sheet <sheet>', "a workbook's sheet, by name or number")
  .option('--encoding <name>', 'such as windows-1252 or utf-16 (default: utf-8)')
  .option('--account <name>', 'keeps the lines of two bank accounts apart')
  .option('--from <date>', 'the first day that the statement covers')
  .option('--to <date>', 'the last day that it covers')
  .option('--stripe-pays-here <answer>', 'true or false (default: as its lines show)')
  .option('--dry-run', 'show what would change, and store nothing')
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
  .description("have the running service permanently remove a customer's personal data")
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
  .description('play a billing story on a temporary database, and open the console on it')
  .option('--no-console', 'end after the story')
  .action(async (options: { console: boolean }) =>
    (await import('./commands/demo/demo.js')).demo(options),
  );

program
  .command('sandbox')
  .description('run your policy against a stand-in for Stripe, with a clock that you move')
  .option('--policy <file>', 'the policy file', 'ledgerhook.yaml')
  .option('--policy-text <yaml>', 'the policy itself, in place of a file')
  .option('--port <port>', '0 takes any free one', '3000')
  .option('--host <host>', 'the address to listen on', '127.0.0.1')
  .option('--now <time>', 'where the clock starts, such as 2027-01-31 (default: the real time)')
  .option('--api-key <key>', "your application's key (default: a random one)")
  .option('--admin-key <key>', 'the key for the controls (default: a random one)')
  .option('--webhook-url <url>', "your application's route for messages")
  .option('--webhook-secret <secret>', 'signs the messages (default: a random one)')
  .addOption(
    new Option('--after-retries <outcome>', "a subscription's fate when its last retry fails")
      .choices(['cancel', 'unpaid', 'past_due'])
      .default('cancel'),
  )
  .option('--json', 'print the URL and the keys as one line of JSON')
  .option('--until-stdin-closes', 'end with the process that started it')
  .action(async (flags: SandboxFlags) =>
    (await import('./commands/sandbox/command.js')).runSandbox(flags),
  );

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

const policy = program.command('policy').description('work with policy files');

policy
  .command('check')
  .description('validate a policy file, and show who would gain or lose what under it')
  .argument('<file>', 'the policy file')
  .option('--json', 'print the result as JSON')
  .option('--fail-on-loss', 'exit 2 if anyone would lose something')
  .action(async (file: string, options: PolicyCheckOptions) =>
    (await import('./commands/policy-check.js')).checkPolicy(file, options),
  );

askingCommand('apply', 'have the running service put a policy file in force at once', policy)
  .argument('<file>', 'the policy file')
  .action(async (file: string, options: OutputOptions) =>
    (await import('./commands/policy-apply.js')).applyPolicy(file, options),
  );

program
  .command('export-live-events')
  .description(
    'write the live events that a test install ignored to files, to send to a live install',
  )
  .argument('<folder>', 'a new or empty folder')
  .action(async (folder: string) =>
    (await import('./commands/export-live-events.js')).exportLiveEvents(folder),
  );

try {
  await program.parseAsync();
} catch (error) {
  const { StartupError } = await import('@ledgerhook/platform/local');
  // Never the error object: some carry the values that they were about.
  console.error(error instanceof StartupError ? error.message : (error as Error).stack);
  process.exit(1);
}
