import { isDeepStrictEqual } from "node:util";
import {
  type FrozenTest,
  frozenTestSchema,
  type Generation,
  isLive,
  type NotebookEntry,
  triesSchema,
} from "../domain/generation.ts";
import { type Policy, weakerThan } from "../domain/policy.ts";
import { ageInDays } from "../domain/time.ts";
import { GATE_VERSION } from "../gate/gate.ts";
import { driftOf, type Present } from "../promotion/bindings.ts";
import { wouldApply } from "../promotion/plan.ts";
import { generationFiles } from "../store/generations.ts";
import { readStored } from "../store/stored.ts";
import type { Loop } from "./context.ts";
import { pathTo } from "./lineage.ts";

/** The notebook goes back this many generations. */
const NOTEBOOK_GENERATIONS = 60;

/** The closed test of the same candidate against the same incumbent, if its verdict still holds. */
export async function precedentOf(loop: Loop, generation: Generation): Promise<Generation | undefined> {
  const { project } = loop.rig;
  const { gate } = project.config;
  for (const earlier of [...loop.history.values()].reverse()) {
    const same =
      earlier.incumbentArm === generation.incumbentArm && earlier.candidate?.targets === generation.candidate?.targets;
    const verdict = earlier.outcome?.verdict;
    if (!same || !verdict || !stands(earlier, gate) || !pathTo(earlier, loop.treeDigest, loop.history)) continue;
    const test = await testOf(loop, earlier);
    // A veto belongs to the limits that it was cast under.
    const vetoed = verdict.decision === "keep_incumbent" && verdict.stoppedBy !== "futility";
    if (!test || (vetoed && !isDeepStrictEqual(test.setup.policy, gate))) continue;
    // A promotion that apply would refuse has to be measured again, or it could never be applied.
    const holds =
      verdict.decision === "promote"
        ? await wouldApply(generationFiles(project.home, earlier.id).record, project, loop.present)
        : !(await objectionTo(test, loop.present));
    if (holds) return earlier;
  }
  return undefined;
}

/** Why a frozen test says nothing about the project as it stands, if it does not. */
export async function objectionTo(test: FrozenTest, present: Present): Promise<string | undefined> {
  if (test.gateVersion !== GATE_VERSION) return "It was begun by another version of the gate.";
  return weakerThan(test.setup.policy, present.config.gate)[0] ?? driftOf(test, present);
}

export const testOf = ({ rig }: Loop, { id }: Generation): Promise<FrozenTest | undefined> =>
  readStored(generationFiles(rig.project.home, id).test, frozenTestSchema);

/** What earlier generations tried, oldest first. */
export async function notebookFor({ rig, history }: Loop, generation: Generation): Promise<NotebookEntry[]> {
  const { home, config } = rig.project;
  const earlier = [...history.values()].filter(({ id, repeats }) => id !== generation.id && !repeats);
  const pages = earlier.slice(-NOTEBOOK_GENERATIONS).map(async (one) => {
    const { tries = [] } = (await readStored(generationFiles(home, one.id).tries, triesSchema)) ?? {};
    return tries.map((tried) => ({
      ...(one.dismissedAt && { setback: "A reviewer declined it." }),
      ...tried,
      generation: one.id,
      decision: one.outcome?.closed ? one.outcome.decision : undefined,
      stands: one.incumbentArm === generation.incumbentArm && stands(one, config.gate),
    }));
  });
  return (await Promise.all(pages)).flat();
}

/** An outcome ages out with its record, or with the history that it rested on. Faults say nothing of a candidate. */
function stands(generation: Generation, policy: Policy): boolean {
  const { outcome } = generation;
  if (!outcome?.closed || !isLive(generation)) return false;
  const stoppedBy = outcome.verdict?.decision === "keep_incumbent" && outcome.verdict.stoppedBy;
  return stoppedBy === "scouting"
    ? ageInDays(outcome.createdAt, new Date()) < policy.historyDays
    : stoppedBy !== "faults";
}
