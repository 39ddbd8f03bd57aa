import DataLoader from 'dataloader';

/** Requests that arrive in one turn of the event loop share a call of `load`. Nothing is cached. */
export function batchLoader<Value>(
  load: (ids: readonly string[]) => Promise<Value[]>,
): (id: string) => Promise<Value> {
  const options = { cache: false, maxBatchSize: 1000, batchScheduleFn: setImmediate };
  const loader = new DataLoader(load, options);
  return (id) => loader.load(id);
}
