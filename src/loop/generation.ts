import type { Generation } from "../domain/generation.ts";
import { BudgetSpent } from "../domain/trial.ts";
import type { OpenGeneration } from "./begin.ts";
import { freezeCandidate, frozenOverlay, testCandidate } from "./candidate.ts";
import { type RunContext, readDecisions } from "./context.ts";
import { stageEvidence } from "./evidence.ts";
import type { Handwritten } from "./handwritten.ts";
import { record, recordRepeat } from "./outcome.ts";
import { notebookFor, precedentOf } from "./precedent.ts";
import { objectionToTesting } from "./resume.ts";
import { proposeInRounds } from "./rounds.ts";

/** A generation that was left without a test, since its verdict could not have been applied. */
export interface Abandoned {
  id: string;
  objection: string;
}

/** Evidence, proposal, test, record. Each step is in the generation's log before the next begins, and is not done twice. */
export async function runGeneration(
  loop: RunContext,
  open: OpenGeneration,
  handwritten?: Handwritten,
): Promise<Generation | Abandoned> {
  const { services } = loop;
  const { log, incumbent, arm } = open;
  try {
    if (!log.facts.candidate) {
      const proposal =
        handwritten ??
        (await proposeInRounds(loop, {
          ...log.facts,
          incumbent,
          arm,
          proposer: await services.armOf("proposer", incumbent.targets, loop.project.config.proposer),
          notebook: await notebookFor(loop, log.facts),
          stageEvidence: (round, arm, notebook) => stageEvidence(loop, { ...open, arm }, round, notebook),
        }));
      await freezeCandidate(services, open, proposal);
      if (proposal.kind === "no-candidate") {
        const { reasons, proposerFailed } = proposal;
        return await record(services, open, { decision: "keep_incumbent", reasons, proposerFailed });
      }
    }
    const overlay = await frozenOverlay(open);

    // People have had time to decide on earlier promotions.
    await readDecisions(loop);
    const objection = objectionToTesting(log.facts, { base: incumbent.targets, overlay }, loop);
    if (objection) return { id: log.facts.id, objection };
    const precedent = log.tests.size === 0 && (await precedentOf(loop, log.facts));
    if (precedent) return await recordRepeat(services, open, precedent, loop.promotions);

    return await record(services, open, await testCandidate(loop, open, overlay));
  } catch (error) {
    if (!(error instanceof BudgetSpent)) throw error;
    const reasons = ["The budget ran out before the candidate was ready."];
    return record(services, open, { decision: "insufficient_evidence", reasons });
  }
}
