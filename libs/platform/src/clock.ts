import { Injectable } from '@nestjs/common';

/** The only reader of the time of day, so that tests can move it. SQL is handed its time too. */
@Injectable()
export class Clock {
  nowMs(): number {
    return Date.now();
  }

  now(): Date {
    return new Date(this.nowMs());
  }

  nowSeconds(): number {
    return Math.floor(this.nowMs() / 1000);
  }
}
