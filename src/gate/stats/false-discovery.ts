/** Benjamini-Hochberg: for each p-value, the lowest false discovery rate at which it would be claimed. */
export function benjaminiHochberg(pValues: readonly number[]): number[] {
  const descending = pValues.map((p, index) => ({ p, index })).sort((a, b) => b.p - a.p);
  const adjusted = [...pValues];
  let lowest = 1;
  for (const [above, { p, index }] of descending.entries()) {
    lowest = Math.min(lowest, (p * pValues.length) / (pValues.length - above));
    adjusted[index] = lowest;
  }
  return adjusted;
}
