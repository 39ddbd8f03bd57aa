import { timingSafeEqual } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { Settings, type OperatorKey } from '@ledgerhook/settings';

const BEARER = /^Bearer +(\S+)$/i;

export type Caller = OperatorKey | { role: 'application'; operator: string; key: string };

@Injectable()
export class ApiKeys {
  private readonly known: { bytes: Buffer; caller: Caller }[];

  constructor({ appKeys, operatorKeys }: Settings) {
    const callers: Caller[] = [
      ...appKeys.map((key) => ({ role: 'application', operator: 'application', key }) as const),
      ...operatorKeys,
    ];
    this.known = callers.map((caller) => ({ bytes: Buffer.from(caller.key), caller }));
  }

  bearerOf(authorization = ''): Caller | undefined {
    return this.holderOf(BEARER.exec(authorization)?.[1] ?? '');
  }

  /** The comparison takes constant time. Its timing can reveal a key's length, which is no secret. */
  holderOf(key: string): Caller | undefined {
    const presented = Buffer.from(key);
    return this.known.find(
      ({ bytes }) => bytes.length === presented.length && timingSafeEqual(bytes, presented),
    )?.caller;
  }
}
