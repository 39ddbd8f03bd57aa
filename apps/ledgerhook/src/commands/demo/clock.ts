import { Clock } from '@ledgerhook/platform';

/** Stands still where it is put, or runs on from there. */
export class DemoClock extends Clock {
  private fromMs = 0;
  private runningSince: number | null = null;

  override nowMs(): number {
    return (
      this.fromMs +
      (this.runningSince === null ? 0 : Math.floor(performance.now() - this.runningSince))
    );
  }

  standAt(seconds: number): void {
    this.fromMs = seconds * 1000;
    this.runningSince = null;
  }

  /** Never goes back. */
  runFrom(seconds: number): void {
    this.fromMs = Math.max(this.nowMs(), Math.round(seconds * 1000));
    this.runningSince = performance.now();
  }
}
