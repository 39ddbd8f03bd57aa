import { hash, timingSafeEqual } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { Settings } from '../settings/settings.js';

export type Caller = { role: 'admin' | 'application'; operator: string; key: string };

// Digests are all of one length, which the comparison in constant time needs.
function digest(key: string): Buffer {
  return hash('sha256', key, 'buffer');
}

@Injectable()
export class ApiKeys {
  private readonly known: { digest: Buffer; caller: Caller }[];

  constructor({ appKeys, adminKeys }: Settings) {
    const callers: Caller[] = [
      ...appKeys.map((key) => ({ role: 'application', operator: 'application', key }) as const),
      ...adminKeys.map((adminKey) => ({ role: 'admin', ...adminKey }) as const),
    ];
    this.known = callers.map((caller) => ({ digest: digest(caller.key), caller }));
  }

  holderOf(key: string): Caller | undefined {
    const presented = digest(key);
    return this.known.find((known) => timingSafeEqual(known.digest, presented))?.caller;
  }
}
