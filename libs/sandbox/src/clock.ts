interface Task {
  dueAt: number;
  run: () => void;
}

/** A scheduled task cannot be canceled, so each task checks that it is still needed when it runs. */
export class Clock {
  /** In the order in which they will run. */
  private readonly tasks: Task[] = [];

  constructor(public now: number) {
    if (!Number.isSafeInteger(now) || now < 0) {
      throw new RangeError(`The clock starts at a whole Unix second, not ${now}`);
    }
  }

  get nextDueAt(): number {
    return this.tasks[0]?.dueAt ?? Infinity;
  }

  /** Runs a task at `dueAt`, after the tasks that are already scheduled for that second. */
  at(dueAt: number, run: () => void): void {
    this.tasks.splice(this.countDueBy(dueAt), 0, { dueAt, run });
  }

  /** Runs a task at `dueAt`, before the tasks that are already scheduled for that second. */
  firstAt(dueAt: number, run: () => void): void {
    this.tasks.splice(this.countDueBy(dueAt - 1), 0, { dueAt, run });
  }

  advance(seconds: number): void {
    if (!Number.isSafeInteger(seconds) || seconds < 0) {
      throw new RangeError(`The clock moves forward by whole seconds, not ${seconds}`);
    }
    const until = this.now + seconds;
    for (let task = this.tasks[0]; task && task.dueAt <= until; task = this.tasks[0]) {
      this.tasks.shift();
      this.now = task.dueAt;
      task.run();
    }
    this.now = until;
  }

  private countDueBy(moment: number): number {
    let low = 0;
    let high = this.tasks.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.tasks[middle]!.dueAt <= moment) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
