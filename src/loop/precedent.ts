import { isDeepStrictEqual } from "node:util";
import { digestOfJson } from "../domain/digest.ts";
import { UserError } from "../domain/errors.ts";
import type { FrozenTest, Generation } from "../domain/generation.ts";
import { weakerThan } from "../domain/policy.ts";
import { isSameScope } from "../domain/skill-scope.ts";
import { ageInDays } from "../domain/time.ts";
import { canReplay } from "../gate/replay.ts";
import { type CurrentSetup, driftOf } from "../promotion/bindings.ts";
import { isFresh, type Lineage, pathThrough, pendingIn } from "../promotion/lineage.ts";
import { refusalOf } from "../promotion/plan.ts";
import { policyForStaged } from "../screen/choose.ts";
import { readTest } from "../store/generations.ts";
import type { RunContext } from "./context.ts";

/** The closed test of the same candidate, if its verdict still holds. */
export async function precedentOf(loop: RunContext, generation: Generation): Promise<Generation | undefined> {
  const { home, config } = loop.project;
  const policy = generation.candidate?.edits ? policyForStaged(config.gate) : config.gate;
  for (const earlier of [...loop.history.values()].reverse()) {
    if (!isSameScope(earlier, generation)) continue;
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
    if (
      !test ||
      (vetoed &&
        !isDeepStrictEqual(test.setup.policy, {
          ...policy,
          ...(policy.lifetimeAlpha && { alpha: test.setup.policy.alpha }),
        }))
    )
      continue;
    if (!(await objectionTo(test, loop.current))) return earlier;
  }
  return undefined;
}

/** Why a frozen test says nothing about the project as it stands, if it does not. */
export async function objectionTo(test: FrozenTest, current: CurrentSetup): Promise<string | undefined> {
  if (!canReplay(test.gateVersion)) return "It was started by an incompatible version of evolve.";
  return weakerThan(test.setup.policy, current.config.gate)[0] ?? driftOf(test, current).catch(asObjection);
}

/** A task that can no longer be read, such as one whose commit is gone, must not keep every later run from starting. */
function asObjection(error: unknown): string {
  if (error instanceof UserError) return error.message;
  throw error;
}

/** The pending promotions that apply would accept, oldest first. Any other is not worth waiting for or building on. */
export async function applicableIn(lineage: Lineage, current: CurrentSetup): Promise<Generation[]> {
  const pending: Generation[] = [];
  for (const generation of pendingIn(lineage)) {
    if (!(await refusalOf(generation.id, lineage, current))) pending.push(generation);
  }
  return pending;
}

/** An outcome ages out with its record, or with the history that it rested on. Faults say nothing of a candidate. */
export function isStillValid(generation: Generation, lineage: Lineage): boolean {
  const { outcome } = generation;
  if (!outcome?.closed || !isFresh(generation, lineage)) return false;
  const stoppedBy = outcome.verdict?.decision === "keep_incumbent" && outcome.verdict.stoppedBy;
  return stoppedBy === "scouting"
    ? ageInDays(outcome.createdAt, new Date()) < lineage.project.config.gate.historyDays
    : stoppedBy !== "faults";
}
