#!/usr/bin/env node
import { Command, Option } from 'commander';
import type { Role } from '@ledgerhook/platform';
import { VERSION } from './version.js';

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
  .command('send')
  .description('sign event files and deliver them to the running service')
  .argument('<file...>', 'JSON files, each with one Stripe event')
  .option('--url <url>', 'the webhook endpoint (default: from HOST and PORT)')
  .action(async (files: string[], { url }: { url?: string }) =>
    (await import('./commands/send.js')).send(files, url),
  );

program
  .command('demo')
  .description('play a short billing story through the service, on a temporary database')
  .action(async () => (await import('./commands/demo.js')).demo());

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
