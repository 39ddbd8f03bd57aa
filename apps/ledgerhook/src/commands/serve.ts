import { processVariables, Settings, type Role } from '@ledgerhook/settings';
import { greeting } from './greeting.js';

const STOP_WITHIN_MS = 8000;

function giveUp(): void {
  console.error('The stop was cut short. What is unfinished is still owed in PostgreSQL.');
  process.exit(0);
}

export async function serve(role: Role): Promise<void> {
  // We listen from the start, so that a Ctrl-C during it still stops the database cleanly. The
  // listeners stay, because npm passes on the signal that the terminal has already sent us.
  const interrupted = new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, resolve);
  });
  // This also ends a start that is waiting for another process's migration.
  void interrupted.then(() => setTimeout(giveUp, STOP_WITHIN_MS));
  const settings = new Settings(processVariables(), role);
  // Loading NestJS takes a second, which a mistake in the settings need not wait for.
  const { startService } = await import('../service.js');
  const service = await startService(settings);
  console.log(greeting(settings, service));
  await interrupted;
  await service.stop();
  process.exit(0);
}
