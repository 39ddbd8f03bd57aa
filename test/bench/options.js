import { resolve } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';

function count(text) {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number, 1 or more.');
}

const listOf = (choices) => (text) => {
  if (text.split(',').every((name) => choices.includes(name))) return text.split(',');
  throw new InvalidArgumentError(`Choose from ${choices.join(', ')}.`);
};

/** `choices` has the names that `--only`, `--workload`, `--shape` and `--side` take. */
export function readOptions(choices) {
  const command = new Command('npm run bench --');
  for (const [option, names] of Object.entries(choices)) {
    command.option(`--${option} <name,...>`, names.join(', '), listOf(names));
  }
  const { profile, ...rest } = command
    .option('--rounds <count>', 'how often each side is measured', count, 3)
    .option(
      '--events <count>',
      'in a burst; a sustained load has three times as many',
      count,
      15_000,
    )
    .option('--profile <dir>', "write Ledgerhook's CPU profiles there")
    .addHelpText(
      'after',
      '\nWith --workload, --shape or --side, and no --only, it measures events alone.',
    )
    .parse()
    .opts();
  return { ...rest, profile: profile && resolve(profile) };
}

export function readLargeOptions(parts) {
  const { keep, profile, ...rest } = new Command('npm run bench:large --')
    .option('--events <count>', 'how many to store (default: a million, or as kept)', count)
    .option('--rounds <count>', 'of same-work and workers', count, 3)
    .option('--keep <dir>', 'keep the filled PostgreSQL there, or use the one that is there')
    .option('--only <part,...>', parts.join(', '), listOf(parts))
    .option('--profile <dir>', "write Ledgerhook's CPU profiles there")
    .parse()
    .opts();
  return { ...rest, keep: keep && resolve(keep), profile: profile && resolve(profile) };
}

export function readReconcileOptions() {
  const { subscriptions, profile } = new Command('npm run bench:reconcile --')
    .option('--subscriptions <count>', 'each with its customer and invoice', count, 100_000)
    .option('--profile <dir>', "write Ledgerhook's CPU profiles there")
    .parse()
    .opts();
  return { subscriptions, profile: profile && resolve(profile) };
}
