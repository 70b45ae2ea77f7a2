import { isDeepStrictEqual } from "node:util";
import { digestOfJson } from "../domain/digest.ts";
import { UserError } from "../domain/errors.ts";
import { type FrozenTest, type Generation, type NotebookEntry, triesSchema } from "../domain/generation.ts";
import { weakerThan } from "../domain/policy.ts";
import { ageInDays } from "../domain/time.ts";
import { canReplay } from "../gate/replay.ts";
import { type CurrentSetup, driftOf } from "../promotion/bindings.ts";
import { isFresh, type Lineage, pathThrough } from "../promotion/lineage.ts";
import { refusalOf } from "../promotion/plan.ts";
import { readStored } from "../store/documents.ts";
import { generationFiles, readTest } from "../store/generations.ts";
import type { RunContext } from "./context.ts";

/** The notebook goes back this many generations. */
const NOTEBOOK_GENERATIONS = 60;

/** The closed test of the same candidate, if its verdict still holds. */
export async function precedentOf(loop: RunContext, generation: Generation): Promise<Generation | undefined> {
  const { home, config } = loop.project;
  for (const earlier of [...loop.history.values()].reverse()) {
    const verdict = earlier.outcome?.verdict;
    if (!verdict || earlier.candidate?.overlay !== generation.candidate?.overlay || !isStillValid(earlier, loop))
      continue;
    if (verdict.decision === "promote") {
      // A promotion that apply would refuse has to be measured again, or it could never be applied.
      const leadsHere = digestOfJson(pathThrough(earlier.ancestors, loop).incumbent.targets) === generation.incumbent;
      if (leadsHere && !(await refusalOf(earlier.id, loop, loop.current))) return earlier;
      continue;
    }
    const test = earlier.incumbentArm === generation.incumbentArm && (await readTest(home, earlier));
    // A veto belongs to the limits that it was cast under.
    const vetoed = verdict.decision === "keep_incumbent" && verdict.stoppedBy !== "futility";
    if (!test || (vetoed && !isDeepStrictEqual(test.setup.policy, config.gate))) continue;
    if (!(await objectionTo(test, loop.current))) return earlier;
  }
  return undefined;
}

/** Why a frozen test says nothing about the project as it stands, if it does not. */
export async function objectionTo(test: FrozenTest, current: CurrentSetup): Promise<string | undefined> {
  if (!canReplay(test.gateVersion)) return "It was begun by another version of the gate.";
  return weakerThan(test.setup.policy, current.config.gate)[0] ?? driftOf(test, current).catch(asObjection);
}

/** A task that can no longer be read, such as one whose commit is gone, must not keep every later run from starting. */
function asObjection(error: unknown): string {
  if (error instanceof UserError) return error.message;
  throw error;
}

/** What earlier generations tried, oldest first. */
export async function notebookFor(loop: RunContext, generation: Generation): Promise<NotebookEntry[]> {
  const { project, history, promotions } = loop;
  const earlier = [...history.values()].filter(({ id, repeats }) => id !== generation.id && !repeats);
  const pages = earlier.slice(-NOTEBOOK_GENERATIONS).map(async (one) => {
    const { tries = [] } = (await readStored(generationFiles(project.home, one.id).tries, triesSchema)) ?? {};
    return tries.map((tried) => ({
      ...(promotions.get(one.id)?.state === "declined" && { setback: "A reviewer declined it." }),
      ...tried,
      generation: one.id,
      decision: one.outcome?.closed ? one.outcome.decision : undefined,
      stands: one.incumbentArm === generation.incumbentArm && isStillValid(one, loop),
    }));
  });
  return (await Promise.all(pages)).flat();
}

/** An outcome ages out with its record, or with the history that it rested on. Faults say nothing of a candidate. */
function isStillValid(generation: Generation, lineage: Lineage): boolean {
  const { outcome } = generation;
  if (!outcome?.closed || !isFresh(generation, lineage)) return false;
  const stoppedBy = outcome.verdict?.decision === "keep_incumbent" && outcome.verdict.stoppedBy;
  return stoppedBy === "scouting"
    ? ageInDays(outcome.createdAt, new Date()) < lineage.project.config.gate.historyDays
    : stoppedBy !== "faults";
}
