import { Clock } from '@ledgerhook/platform';

/** Stands still where it is put. `serve` cannot reach this file: an import rule sees to that. */
export class SandboxClock extends Clock {
  override readonly isSandbox = true;

  constructor(public seconds: number) {
    super();
  }

  override nowMs(): number {
    return this.seconds * 1000;
  }

  /** The database's own clock runs on, so it is left out. */
  override inSql(laterMs = 0): string {
    return `'${new Date(this.nowMs() + laterMs).toISOString()}'::timestamptz`;
  }

  /** What `read` gives at another time. It must not wait, or others would see that time too. */
  pretending<T>(seconds: number, read: () => T): T {
    const present = this.seconds;
    this.seconds = seconds;
    try {
      return read();
    } finally {
      this.seconds = present;
    }
  }
}
