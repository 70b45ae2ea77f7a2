import type { Candidate } from "../domain/candidate.ts";
import { type StagedEdit, stagedEditSchema } from "../domain/edit.ts";
import type { Generation } from "../domain/generation.ts";
import { type LineEdit, lineEditsOf, missingFrom } from "../domain/line-edits.ts";
import { type Overlay, withOverlay } from "../domain/overlay.ts";
import type { Project } from "../domain/project.ts";
import { isSameScope } from "../domain/skill-scope.ts";
import type { Targets } from "../domain/targets.ts";
import { type Promotions, turnedDown } from "../promotion/decisions.ts";
import { generationsInScope, type Lineage, type Path, pathAfter } from "../promotion/lineage.ts";
import { mergeOverlays } from "../propose/merge.ts";
import { generationFiles, isDropped, readEdit } from "../store/generations.ts";

/** The edits that the screen has kept and that no promotion has taken over, laid on an incumbent in turn. */
export interface Staged {
  edits: StagedEdit[];
  /** The incumbent's targets with the edits on them. */
  targets: Targets;
  /** Those that have left it unproven. */
  gone: (StagedEdit & { why: "dropped" | "declined" | "conflict" | "written by hand"; lines: LineEdit[] })[];
}

/**
 * Nothing stores the staged candidate. It follows from the generations' edits, so it survives kills and hand edits.
 * Each skill that runs under `--only` has its own. With `ids`, it is those edits, whatever has become of them.
 */
export async function stagedOn(
  { project, history, promotions }: Lineage,
  { incumbent, ancestors }: Path,
  ids?: string[],
): Promise<Staged> {
  const { home } = project;
  const staged: Staged = { edits: [], targets: incumbent.targets, gone: [] };
  const taken = new Map<string, "proven" | "declined">();
  for (const { id, state } of promotions.values()) {
    if (state === "undecided" && !ancestors.some((ancestor) => ancestor.id === id)) continue;
    for (const edit of history.get(id)?.candidate?.edits ?? [])
      taken.set(edit.id, state === "declined" ? state : "proven");
  }

  for (const { id, edit } of generationsInScope({ project, history })) {
    if (edit?.screening?.fate !== "kept" || (ids ? !ids.includes(id) : taken.get(id) === "proven")) continue;
    const change = await readEdit(generationFiles(home, id));
    const lines = lineEditsOf(change);
    const kept = stagedEditSchema.parse({ ...edit, id });
    const merged = rebased(change, staged.targets);
    const refused = ids ? undefined : isDropped(home, id) ? "dropped" : taken.has(id) ? "declined" : undefined;
    const isThere = missingFrom(staged.targets, lines).length === 0;
    if (refused || isThere || !merged) {
      staged.gone.push({ ...kept, lines, why: refused ?? (isThere ? "written by hand" : "conflict") });
    } else {
      staged.edits.push(kept);
      staged.targets = withOverlay(staged.targets, merged);
    }
  }
  return staged;
}

/** A change that was written for other text, as it applies to these targets. Nothing if both changed the same lines. */
function rebased({ base, overlay }: Candidate, targets: Targets): Overlay | undefined {
  const since = Object.keys(overlay).flatMap((path) =>
    targets[path] === base[path] ? [] : [[path, targets[path] ?? null]],
  );
  return mergeOverlays(base, Object.fromEntries(since), overlay);
}

/** What a proposer may not offer again, since a person has turned it down. */
export const refusedEdits = (promotions: Promotions, { gone }: Staged): { id: string; edits: LineEdit[] }[] => [
  ...turnedDown(promotions),
  ...gone.flatMap(({ id, why, lines }) => (why === "dropped" || why === "declined" ? { id, edits: lines } : [])),
];

/** What is staged beyond the pending promotions, on which the next runs build: for all targets, and for each skill. */
export async function stagedAfter(lineage: Lineage, pending: Generation[]): Promise<Omit<Staged, "targets">> {
  const scopes = new Map([...lineage.history.values()].map(({ only }) => [only?.skill, only]));
  const all = await Promise.all(
    (lineage.project.only ? [lineage.project.only] : [...scopes.values()]).map((only) => {
      const project = { ...lineage.project, only };
      return stagedOn({ ...lineage, project }, pathAfter(lastProven(pending, project), lineage));
    }),
  );
  return { edits: all.flatMap(({ edits }) => edits), gone: all.flatMap(({ gone }) => gone) };
}

/** The newest of these promotions that was made of staged edits. One of the same scope comes before any other. */
export function lastProven(pending: Generation[], project: Project): Generation | undefined {
  const proven = pending.filter(({ candidate }) => candidate?.edits);
  return proven.findLast((one) => isSameScope(one, project)) ?? proven.at(-1);
}
