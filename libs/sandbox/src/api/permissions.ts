import { ApiError } from './errors.js';
import type { SandboxRequest } from './exchange.js';

/** Each names collections as their paths do, such as `refunds` or `checkout`. Write implies read. */
export interface KeyPermissions {
  /** All but these can be read. */
  unreadable?: readonly string[];
  write?: readonly string[];
}

/** A secret key may do anything. A restricted one only reads, unless it was given more. */
export function requirePermission(
  key: string,
  { unreadable = [], write = [] }: KeyPermissions,
  { method, path }: SandboxRequest,
): void {
  const collection = path.split('/')[2]!;
  if (!key.startsWith('rk_') || write.includes(collection)) return;
  if (method === 'GET' && !unreadable.includes(collection)) return;
  const lacking = `rak_${collection.replace(/s$/, '')}_${method === 'GET' ? 'read' : 'write'}`;
  // Stripe's message, too, quotes the end of the key.
  throw new ApiError(403, `The key ending in ${key.slice(-6)} lacks the permission ${lacking}.`);
}
