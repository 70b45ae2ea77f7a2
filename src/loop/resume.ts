import { armDigest } from "../domain/arm.ts";
import type { Candidate } from "../domain/candidate.ts";
import { digestOfJson } from "../domain/digest.ts";
import type { Generation } from "../domain/generation.ts";
import { repeats } from "../domain/line-edits.ts";
import { laidTargets } from "../domain/skill-scope.ts";
import type { CurrentSetup } from "../promotion/bindings.ts";
import { turnedDown } from "../promotion/decisions.ts";
import { isFresh, type Lineage, type Path, pathTo } from "../promotion/lineage.ts";
import { droppedIn, readCandidate, readTest } from "../store/generations.ts";
import { objectionTo } from "./precedent.ts";

/**
 * How an unfinished generation would go on: on the targets that it began with, whatever has become of other skills
 * since. It has an objection if its verdict could not be applied.
 */
export async function resumptionOf(generation: Generation, lineage: Lineage, current: CurrentSetup): Promise<Path> {
  const candidate = await readCandidate(lineage.project.home, generation);
  const path = pathTo(generation, candidate, lineage);
  return {
    ancestors: path.ancestors,
    incumbent: { ...lineage.tree, targets: candidate.base },
    objection:
      path.objection ??
      declinedIn(generation, candidate, lineage) ??
      (isFresh(generation, lineage) ? undefined : "Its first trials are too old to support a promotion.") ??
      (await changeOfSetup(generation, candidate, lineage, current)),
  };
}

/** Why a person's decision, or an edit to the candidate's own skill, makes it pointless to test. */
export const objectionToTesting = (generation: Generation, candidate: Candidate, lineage: Lineage) =>
  pathTo(generation, candidate, lineage).objection ?? declinedIn(generation, candidate, lineage);

function declinedIn(
  generation: Generation,
  candidate: Candidate,
  { project, promotions }: Lineage,
): string | undefined {
  const { proposer } = generation;
  const dropped = droppedIn(project.home, generation);
  if (dropped) return `It holds the edit of generation ${dropped.id}, which was dropped.`;
  const declined = proposer && turnedDown(promotions).find(({ edits }) => repeats(candidate, edits));
  return declined && `It repeats generation ${declined.id}, which was declined.`;
}

async function changeOfSetup(generation: Generation, { base }: Candidate, { project }: Lineage, current: CurrentSetup) {
  const targets = laidTargets(base, generation.only);
  if (project.only && digestOfJson(targets) !== digestOfJson(laidTargets(base, project.only)))
    return `Other skills are now installed with ${project.only.skill}.`;
  const test = await readTest(project.home, generation);
  if (test) return objectionTo(test, current);
  const agentVersion = await current.agentVersion?.();
  const arm = agentVersion !== undefined && armDigest({ name: "", targets, agent: project.config.agent, agentVersion });
  return arm && arm !== generation.incumbentArm ? "The agent has changed since." : undefined;
}
