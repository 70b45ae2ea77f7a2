import { messageOf } from "../domain/errors.ts";
import type { Generation } from "../domain/generation.ts";
import { isFresh, type Lineage, pathThrough, pendingIn } from "../promotion/lineage.ts";
import type { Concluded, Fate, Placed } from "../report/subject.ts";
import { writeGenerationReport } from "../report/write.ts";
import type { RunContext } from "./context.ts";

/** The verdict is on disk by now, so a report that cannot be written is a note and no failure. */
export async function reportGeneration(loop: RunContext, generation: Generation): Promise<void> {
  if (!isConcluded(generation)) return;
  const { services } = loop;
  const placed = placeOf(generation, loop, fatesIn(loop));
  await writeGenerationReport(services.project, placed, services.host.redact).catch((error: unknown) => {
    const again = `\`evolve report ${generation.id}\` writes it again.`;
    services.onEvent({ type: "note", text: `The verdict is kept, but not its report: ${messageOf(error)}\n${again}` });
  });
}

export const isConcluded = (generation: Generation): generation is Concluded => Boolean(generation.outcome);

export function placeOf(generation: Concluded, lineage: Lineage, fates: Map<string, Fate>): Placed {
  const { id, ancestors } = lineage.history.get(generation.repeats ?? generation.id) ?? generation;
  const fate = fates.get(id);
  const unapplied = fate === "pending" ? pathThrough(ancestors, lineage).ancestors.map((one) => one.id) : ancestors;
  return { generation, unapplied, fate };
}

/** What has become of each promotion, by its id. */
export function fatesIn(lineage: Lineage): Map<string, Fate> {
  const pending = pendingIn(lineage);
  const fateOf = (generation: Generation): Fate => {
    const state = lineage.promotions.get(generation.id)?.state ?? "undecided";
    if (state !== "undecided") return state === "declined" ? "declined" : "applied";
    if (pending.includes(generation)) return "pending";
    return isFresh(generation, lineage) ? "outdated" : "expired";
  };
  const promotions = [...lineage.history.values()].filter(({ outcome }) => outcome?.verdict?.decision === "promote");
  return new Map(promotions.map((generation) => [generation.id, fateOf(generation)]));
}
