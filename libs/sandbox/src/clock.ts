interface Task {
  dueAt: number;
  run: () => void;
}

/** Tasks cannot be withdrawn: each checks, when it runs, that its cause still stands. */
export class Clock {
  /** Earliest first, and within a second in the order of scheduling. */
  private readonly tasks: Task[] = [];

  constructor(public now: number) {
    if (!Number.isSafeInteger(now) || now < 0) {
      throw new RangeError(`The clock starts at a whole Unix second, not ${now}`);
    }
  }

  at(dueAt: number, run: () => void): void {
    let low = 0;
    let high = this.tasks.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.tasks[middle]!.dueAt <= dueAt) low = middle + 1;
      else high = middle;
    }
    this.tasks.splice(low, 0, { dueAt, run });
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
}
