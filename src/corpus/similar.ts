const LEAST_SIMILARITY = 0.7;

/**
 * For each text, the earlier one that is most like it, if any is near. Likeness is the share of words and word pairs
 * that two texts have in common, leaving out those that many have: a template makes no two tasks alike.
 */
export function nearestEarlier(
  texts: readonly string[],
  compare: (earlier: number, later: number) => boolean,
  least = LEAST_SIMILARITY,
): { earlier: number; later: number; similarity: number }[] {
  const all = texts.map(featuresOf);
  const counts = new Map<string, number>();
  for (const features of all) for (const feature of features) counts.set(feature, (counts.get(feature) ?? 0) + 1);
  const most = mostAlike(texts.length);
  const rare = all.map((features) => features.filter((feature) => (counts.get(feature) ?? 0) <= most));

  const holders = new Map<string, number[]>();
  return rare.flatMap((features, later) => {
    const shared = new Map<number, number>();
    for (const feature of features) {
      if (counts.get(feature) === 1) continue;
      const before = holders.get(feature) ?? [];
      for (const earlier of before) shared.set(earlier, (shared.get(earlier) ?? 0) + 1);
      before.push(later);
      holders.set(feature, before);
    }
    let nearest = { earlier: -1, later, similarity: 0 };
    for (const [earlier, common] of shared) {
      const similarity = common / (features.length + (rare[earlier]?.length ?? 0) - common);
      if (similarity > nearest.similarity && compare(earlier, later)) nearest = { earlier, later, similarity };
    }
    return nearest.similarity >= least ? [nearest] : [];
  });
}

/** What more tasks than this have in common is the corpus's template. The limit also bounds the work for each task. */
export const mostAlike = (tasks: number): number => Math.max(4, Math.min(tasks / 4, 50));

function featuresOf(text: string): string[] {
  // Scripts that put no space between words are taken a character at a time.
  const words =
    text
      .normalize("NFC")
      .toLowerCase()
      .match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[\p{L}\p{N}_]+/gu) ?? [];
  return [...new Set([...words, ...words.slice(1).map((word, index) => `${words[index]} ${word}`)])];
}
