import type { PolicyStatus } from '@ledgerhook/entitlements';
import { checkEnvironment, Settings, type Variables } from '@ledgerhook/settings';
import { adminJson } from '../admin-request.js';
import { applyPolicy } from '../policy-apply.js';
import { reconcile } from '../reconcile.js';

async function importWithOwnService(variables: Variables): Promise<void> {
  const { startService } = await import('../../service.js');
  const own = { ...variables, HOST: '127.0.0.1', PORT: '0', LOG_LEVEL: 'error' };
  const service = await startService(new Settings(own));
  // The embedded database would outlive a process that ended at once.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(signal, () => void service.stop().then(() => process.exit(1)));
  }
  try {
    await reconcile({ scope: 'import' }, service.url);
  } finally {
    await service.stop();
  }
}

/** Imports through the running service. With the embedded database, it starts one if it must. */
export async function firstImport(variables: Variables, url?: string): Promise<void> {
  const { DATABASE_URL, POLICY_FILE } = checkEnvironment(variables);
  const status = await adminJson<PolicyStatus>('policy', { url }).catch((error: unknown) => {
    // A process that started on a shared database would put this unread policy in force there.
    if (DATABASE_URL !== undefined || url !== undefined) throw error;
    return null;
  });
  if (status === null) return importWithOwnService(variables);
  if (status.inForce === null) await applyPolicy(POLICY_FILE, { url });
  else {
    console.log(
      `The service keeps the policy that it has. To replace it: ledgerhook policy apply ${POLICY_FILE}`,
    );
  }
  await reconcile({ scope: 'import' }, url);
}
