import { policyFileOf, policyImpact, readPolicyFile, type Impact } from '@ledgerhook/entitlements';
import { Clock, Database, errorText, StartupError } from '@ledgerhook/platform';
import { processVariables } from '@ledgerhook/settings';
import { inspectDatabase } from '@ledgerhook/schema';
import { localDatabase } from './local-service.js';
import { print } from './output.js';

const EXIT_CODE_FOR_LOSS = 2;

export interface PolicyCheckOptions {
  json?: true;
  failOnLoss?: true;
}

interface Comparison {
  customers: number;
  impacts: Impact[];
}

const count = (number: number, noun: string): string =>
  `${number.toLocaleString('en')} ${noun}${number === 1 ? '' : 's'}`;

function unusable(error: unknown): never {
  throw new StartupError(`The database cannot be read to compare customers: ${errorText(error)}`);
}

/** Null where no service has started on the database yet. */
async function compare(document: Parameters<typeof policyImpact>[1]): Promise<Comparison | null> {
  const server = await localDatabase(processVariables()).catch(unusable);
  if (!server) return null;
  let database: Database | undefined;
  try {
    database = await Database.connect(server.url, 2).catch(unusable);
    const { isInstalled, migrationsToRun } = await inspectDatabase(database);
    if (!isInstalled) return null;
    if (migrationsToRun > 0) {
      throw new StartupError(
        'Customers cannot be compared, because the database is from an older release. ' +
          'Upgrade the service first, with the policy that is in force, and then check again.',
      );
    }
    return await policyImpact(database, document, new Clock().nowSeconds());
  } finally {
    await database?.close();
    await server.stop();
  }
}

function inWords(comparison: Comparison | null): string[] {
  if (!comparison) return ['There is no database here yet, so there is nobody to compare.'];
  const { customers, impacts } = comparison;
  if (impacts.length === 0)
    return [`Nobody would gain or lose anything, of ${count(customers, 'customer')}.`];
  return [
    `Against the policy in force, of ${count(customers, 'customer')}:`,
    ...impacts.flatMap(({ change, count: affected, examples }) => [
      `  ${affected.toLocaleString('en')} would ${change}`,
      `    ${examples.join(', ')}${affected > examples.length ? ', ...' : ''}`,
    ]),
  ];
}

/** Changes nothing, and works whether or not the service is running. */
export async function checkPolicy(file: string, options: PolicyCheckOptions): Promise<void> {
  const document = readPolicyFile(file);
  if (document === null) throw new StartupError(`There is no file ${file}.`);
  const { fingerprint } = policyFileOf(document, file);
  const plans = Object.keys(document.plans).length;
  if (!options.json) console.log(`${file} is valid, with ${count(plans, 'plan')}.`);

  const comparison = await compare(document);
  // A pipeline that lacks DATABASE_URL would otherwise pass every policy.
  if (!comparison && options.failOnLoss) {
    throw new StartupError(
      '--fail-on-loss needs customers to compare, and there is no database here yet. Set DATABASE_URL.',
    );
  }
  const { customers = null, impacts = [] } = comparison ?? {};
  const hasLoss = impacts.some(({ isLoss }) => isLoss);
  print(options, { fingerprint, plans, customers, hasLoss, impacts }, () => inWords(comparison));
  if (hasLoss && options.failOnLoss) process.exitCode = EXIT_CODE_FOR_LOSS;
}
