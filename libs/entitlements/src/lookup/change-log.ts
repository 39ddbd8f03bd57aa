import { hash } from 'node:crypto';
import type { PolicyVersion } from '../policy/policies.js';
import type { Stamps } from './lookups.store.js';

/** More changes than this are not listed: it is cheaper to drop every answer. */
export const CHANGES_MAX = 5000;

/** A position in the feed. It means the same in every process, so a client may send it to any. */
export interface Cursor {
  /** Stamps compare only within one epoch: one policy, in one history of the database. */
  epoch: string;
  stamp: number;
}

const epochs = new WeakMap<PolicyVersion, string>();

export function epochOf(version: PolicyVersion): string {
  let epoch = epochs.get(version);
  if (epoch === undefined) {
    const { history, generation, importCutoff, importing } = version;
    const text = JSON.stringify([history, generation, importCutoff, importing]);
    epochs.set(version, (epoch = hash('sha256', text).slice(0, 16)));
  }
  return epoch;
}

export function cursorText({ epoch, stamp }: Cursor): string {
  return `${epoch}.${stamp}`;
}

export function parseCursor(text: unknown): Cursor | undefined {
  const match = typeof text === 'string' && /^([\da-f]{16})\.(\d{1,15})$/.exec(text);
  return match ? { epoch: match[1]!, stamp: Number(match[2]) } : undefined;
}

/** The customers that have changed most recently, as the polls found them. */
export class ChangeLog {
  cursor: Cursor = { epoch: '', stamp: 0 };
  /** In order of stamp. It lacks nothing above `completeAfter`. */
  private changes: Stamps['changed'] = [];
  private completeAfter = 0;

  /** Takes the poll that started from `cursor`. Gives who has changed, or null if anyone may have. */
  record({ policyVersion, latest, changed }: Stamps): string[] | null {
    const before = this.cursor;
    this.cursor = { epoch: epochOf(policyVersion), stamp: latest };
    if (!this.hasReached(before) || changed.length >= CHANGES_MAX) {
      this.changes = [];
      this.completeAfter = latest;
      return null;
    }
    this.changes.push(...changed);
    const dropped = this.changes.splice(0, this.changes.length - CHANGES_MAX);
    this.completeAfter = dropped.at(-1)?.stamp ?? this.completeAfter;
    return changed.map(({ customer }) => customer);
  }

  hasReached({ epoch, stamp }: Cursor): boolean {
    return epoch === this.cursor.epoch && stamp <= this.cursor.stamp;
  }

  /** Who has changed since then, or null if anyone may have. */
  since(cursor: Cursor | undefined): string[] | null {
    if (!cursor || !this.hasReached(cursor) || cursor.stamp < this.completeAfter) return null;
    const first = this.changes.findLastIndex(({ stamp }) => stamp <= cursor.stamp) + 1;
    return [...new Set(this.changes.slice(first).map(({ customer }) => customer))];
  }
}
