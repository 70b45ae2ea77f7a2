import type { Digest } from "../domain/digest.ts";
import { messageOf } from "../domain/errors.ts";
import { type Generation, isLive } from "../domain/generation.ts";
import type { Concluded, Fate, Placed } from "../report/subject.ts";
import { writeGenerationReport } from "../report/write.ts";
import type { Loop } from "./context.ts";
import { type History, pathTo, pendingIn } from "./lineage.ts";

/** The verdict is on disk by now, so a report that cannot be written is a note and no failure. */
export async function reportGeneration({ rig, history, treeDigest }: Loop, generation: Generation): Promise<void> {
  if (!isConcluded(generation)) return;
  const placed = placeOf(generation, history, treeDigest, fatesIn(history, treeDigest));
  await writeGenerationReport(rig.project, placed, rig.host.redact).catch((error: unknown) => {
    const again = `\`evolve report ${generation.id}\` writes it again.`;
    rig.onEvent({ type: "note", text: `The verdict is kept, but not its report: ${messageOf(error)}\n${again}` });
  });
}

export const isConcluded = (generation: Generation): generation is Concluded => Boolean(generation.outcome);

export function placeOf(generation: Concluded, history: History, tree: Digest, fates: Map<string, Fate>): Placed {
  const judged = history.get(generation.repeats ?? generation.id) ?? generation;
  const unapplied = pathTo(judged, tree, history)?.map(({ id }) => id) ?? judged.ancestors;
  return { generation, unapplied, fate: fates.get(judged.id) };
}

/** What has become of each promotion, by its id. `applied` holds the ids that an apply has written. */
export function fatesIn(history: History, tree: Digest, applied: string[] = []): Map<string, Fate> {
  const pending = pendingIn(history, tree);
  const fateOf = (generation: Generation): Fate => {
    if (pending.includes(generation)) return "pending";
    if (generation.candidate?.targets === tree) return "applied";
    if (generation.dismissedAt) return "declined";
    if (applied.includes(generation.id)) return "applied";
    return isLive(generation) ? "outdated" : "expired";
  };
  const promotions = [...history.values()].filter(({ outcome }) => outcome?.verdict?.decision === "promote");
  return new Map(promotions.map((generation) => [generation.id, fateOf(generation)]));
}
