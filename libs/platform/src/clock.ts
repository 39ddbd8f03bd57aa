import { Injectable } from '@nestjs/common';

/** The only reader of the time of day, so that tests can move it. */
@Injectable()
export class Clock {
  /** Only tells the console to show the sandbox's page. */
  readonly isSandbox: boolean = false;

  nowMs(): number {
    return Date.now();
  }

  now(): Date {
    return new Date(this.nowMs());
  }

  nowSeconds(): number {
    return Math.floor(this.nowMs() / 1000);
  }

  /** SQL for the database's time, `laterMs` from now. It moves as far as a test has moved this clock. */
  inSql(laterMs = 0): string {
    return `(now() + interval '${Math.round(this.nowMs() - Date.now() + laterMs)} ms')`;
  }
}
