import { processVariables, Settings, type Role } from '@ledgerhook/platform';
import { startService } from '../service.js';
import { greeting } from './greeting.js';

export async function serve(role: Role): Promise<void> {
  // Heard from the start, so that a Ctrl-C during it still stops the database cleanly. The
  // listeners stay, because npm passes on the signal that the terminal has already sent us.
  const interrupted = new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, resolve);
  });
  const settings = new Settings(processVariables(), role);
  const service = await startService(settings);
  console.log(greeting(settings, service));
  await interrupted;
  await service.stop();
  process.exit(0);
}
