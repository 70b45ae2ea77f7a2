import { type Digest, digestOfJson } from "../domain/digest.ts";
import { type Generation, isLive } from "../domain/generation.ts";
import type { Incumbent } from "../domain/incumbent.ts";
import { withOverlay } from "../domain/overlay.ts";
import { ageInDays } from "../domain/time.ts";
import type { Verdict } from "../domain/verdict.ts";
import { generationFiles, listGenerations } from "../store/generations.ts";
import { readOverlay } from "../store/overlays.ts";

/** A home's generations by id, oldest first. */
export type History = Map<string, Generation>;

export const readHistory = async (home: string): Promise<History> =>
  new Map((await listGenerations(home)).map((generation) => [generation.id, generation]));

/** An incumbent: the working tree's targets, with the promotions that have not been applied yet on top. */
export interface Lineage {
  incumbent: Incumbent;
  ancestors: Generation[];
}

/**
 * The unapplied promotions that lead from the working tree to a generation's incumbent.
 * Gives nothing if the targets have been edited since, or if one of those promotions has expired or been declined.
 */
export function pathTo(
  generation: Generation,
  tree: Digest,
  history: History,
  now = new Date(),
): Generation[] | undefined {
  if (generation.incumbent === tree) return [];
  const ancestors = generation.ancestors.flatMap((id) => history.get(id) ?? []);
  const first = ancestors.findLastIndex(({ incumbent }) => incumbent === tree);
  const path = ancestors.slice(first);
  const whole = first >= 0 && ancestors.length === generation.ancestors.length;
  return whole && path.every((step) => isLive(step, now) && !step.dismissedAt) ? path : undefined;
}

/** The unapplied promotions that stand once `generation` is over. */
export function ancestorsAfter(generation: Generation, tree: Digest, history: History): Generation[] {
  const judged = history.get(generation.repeats ?? generation.id) ?? generation;
  if (judged.candidate?.targets === tree) return [];
  if (judged.outcome?.decision !== "promote" || judged.dismissedAt) return pathTo(generation, tree, history) ?? [];
  const path = pathTo(judged, tree, history);
  return path ? [...path, judged] : [];
}

export async function lineageOf(home: string, tree: Incumbent, ancestors: Generation[]): Promise<Lineage> {
  const overlays = await Promise.all(ancestors.map(({ id }) => readOverlay(generationFiles(home, id).overlay)));
  return { incumbent: { ...tree, targets: overlays.reduce(withOverlay, tree.targets) }, ancestors };
}

/** Whether a record of it could still be applied. Until it has one, its start stands in for its oldest pair. */
export const isFresh = (generation: Generation, lifeDays: number): boolean =>
  generation.outcome ? isLive(generation) : ageInDays(generation.startedAt, new Date()) < lifeDays;

/** The verdicts of the promotions, applied or not, that led to an incumbent, oldest first. */
export function verdictsBehind(incumbent: Incumbent, history: History): Verdict[] {
  const verdicts: Verdict[] = [];
  let targets = digestOfJson(incumbent.targets);
  for (const generation of [...history.values()].reverse()) {
    const verdict = generation.outcome?.verdict;
    if (verdict?.decision !== "promote" || generation.candidate?.targets !== targets) continue;
    verdicts.unshift(verdict);
    targets = generation.incumbent;
  }
  return verdicts;
}

/** The promotions that could be applied to the working tree now and that nobody has declined, oldest first. */
export function pendingIn(history: History, tree: Digest): Generation[] {
  return [...history.values()].filter((generation) => {
    if (generation.outcome?.verdict?.decision !== "promote" || generation.candidate?.targets === tree) return false;
    return isLive(generation) && !generation.dismissedAt && pathTo(generation, tree, history);
  });
}
