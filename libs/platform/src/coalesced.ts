/** Runs `work` one call at a time. Calls that come meanwhile are served by one more run. */
export class Coalesced {
  running: Promise<void> | null = null;
  private wanted = false;

  /** `work` must not reject. */
  constructor(private readonly work: () => Promise<void>) {}

  run(): Promise<void> {
    this.wanted = true;
    this.running ??= this.loop();
    return this.running;
  }

  private async loop(): Promise<void> {
    while (this.wanted) {
      this.wanted = false;
      await this.work();
    }
    this.running = null;
  }
}
