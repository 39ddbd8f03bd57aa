const ascending = (values) => values.toSorted((a, b) => a - b);

export function percentile(values, rank) {
  return ascending(values)[Math.ceil((values.length * rank) / 100) - 1];
}

export function median(values) {
  const sorted = ascending(values);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}
