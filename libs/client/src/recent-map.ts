interface Entry<Value> {
  value: Value;
  weight: number;
  wasUsed: boolean;
}

/**
 * A map of bounded weight that drops what has not been used lately. Using an entry only marks it,
 * since moving it to the end of a large `Map` would cost more than all the rest of a cached check.
 */
export class RecentMap<Value> {
  private readonly entries = new Map<string, Entry<Value>>();
  private weight = 0;

  constructor(private readonly weightMax: number) {}

  get(key: string): Value | undefined {
    const entry = this.entries.get(key);
    if (entry) entry.wasUsed = true;
    return entry?.value;
  }

  set(key: string, value: Value, weight = 1): void {
    this.delete(key);
    if (weight > this.weightMax) return;
    // Room is made for many at once, because each pass starts at the oldest.
    if (this.weight + weight > this.weightMax)
      this.shrinkTo(this.weightMax - Math.max(weight, Math.floor(this.weightMax / 64)));
    this.entries.set(key, { value, weight, wasUsed: false });
    this.weight += weight;
  }

  delete(key: string): void {
    this.weight -= this.entries.get(key)?.weight ?? 0;
    this.entries.delete(key);
  }

  clear(): void {
    this.entries.clear();
    this.weight = 0;
  }

  private shrinkTo(weight: number): void {
    for (const [key, entry] of this.entries) {
      if (this.weight <= weight) return;
      if (entry.wasUsed) {
        entry.wasUsed = false;
        this.entries.delete(key);
        this.entries.set(key, entry);
      } else {
        this.delete(key);
      }
    }
  }
}
