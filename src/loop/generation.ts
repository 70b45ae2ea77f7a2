import type { Generation } from "../domain/generation.ts";
import { BudgetSpent } from "../domain/trial.ts";
import type { Stages } from "./stages.ts";

/** A generation that was left without a test, since its verdict could not have been applied. */
export interface Abandoned {
  objection: string;
}

/** Evidence, proposal, benchmark, record. Each stage first looks for what an earlier process left of it. */
export async function runGeneration(stages: Stages): Promise<Generation | Abandoned> {
  try {
    const proposal = (await stages.frozenCandidate()) ?? (await stages.propose());
    if (proposal.kind === "no-candidate")
      return stages.record({ decision: "keep_incumbent", reasons: proposal.reasons });

    const objection = await stages.objection(proposal.overlay);
    if (objection) return { objection };

    const precedent = await stages.precedent();
    if (precedent) return stages.repeat(precedent);

    return stages.record(await stages.benchmark(proposal.overlay));
  } catch (error) {
    if (!(error instanceof BudgetSpent)) throw error;
    return stages.record({
      decision: "insufficient_evidence",
      reasons: ["The budget ran out before the candidate was ready."],
    });
  }
}
