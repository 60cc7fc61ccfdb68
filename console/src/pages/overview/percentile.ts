/** In milliseconds, from cumulative buckets, taking the statements of a bucket to be spread evenly over it. */
export function percentile(buckets: readonly [seconds: number, count: number][], fraction: number): number | null {
  const rank = fraction * (buckets.at(-1)?.[1] ?? 0);
  const index = buckets.findIndex(([, count]) => count >= rank);
  const [[low, below] = [0, 0], found] = [buckets[index - 1], buckets[index]];
  if (rank <= 0 || !found) return null;
  const [high, within] = found;
  return 1000 * (high === Infinity ? low : low + ((high - low) * (rank - below)) / (within - below));
}
