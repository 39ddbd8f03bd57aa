import { accessSync, constants, existsSync, readdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { keptSecret, prepareDataDir } from '@ledgerhook/embedded-postgres';
import { StartupError, codeOf } from '@ledgerhook/platform/local';
import { checkEnvironment, type Variables } from './environment.js';
import { GENERATED, Settings, type SecretName } from './settings.js';

function checkDataDir(folder: string): void {
  let nearest = folder;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  let isEmpty: boolean;
  try {
    isEmpty = readdirSync(nearest).length === 0;
    accessSync(nearest, constants.W_OK);
  } catch (error) {
    throw new StartupError(
      `DATA_DIR cannot be kept in ${nearest} (${codeOf(error)}). Set it to a folder of this user's own.`,
    );
  }
  // Of a folder that is in use, this only checks the owner and the mode.
  if (nearest === folder && !isEmpty) prepareDataDir(folder);
}

/** The settings that a start would have, with no secret generated. `unset` names those that it would keep. */
export function previewSettings(variables: Variables): { settings: Settings; unset: SecretName[] } {
  const environment = checkEnvironment(variables);
  if (environment.DATABASE_URL !== undefined)
    return { settings: new Settings(variables), unset: [] };
  const folder = resolve(environment.DATA_DIR);
  checkDataDir(folder);
  const unset = (Object.keys(GENERATED) as SecretName[]).filter(
    (name) => environment[name] === undefined,
  );
  const secrets = unset.map((name) => {
    const { file, prefix } = GENERATED[name];
    const standIn = (): string => prefix + '0'.repeat(48);
    return [
      name,
      existsSync(join(folder, file)) ? keptSecret(folder, file, standIn).value : standIn(),
    ];
  });
  return { settings: new Settings({ ...variables, ...Object.fromEntries(secrets) }), unset };
}
