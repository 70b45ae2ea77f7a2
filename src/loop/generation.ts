import type { Generation } from "../domain/generation.ts";
import { BudgetSpent } from "../domain/trial.ts";
import { hasWork } from "../screen/choose.ts";
import type { OpenGeneration } from "./begin.ts";
import { freezeCandidate, frozenOverlay, testCandidate } from "./candidate.ts";
import { type RunContext, readDecisions } from "./context.ts";
import { offerStaged, proposeEdit, screenAndStage } from "./edit.ts";
import { gatherEvidence, stageBundle } from "./evidence.ts";
import type { Offer } from "./handwritten.ts";
import { notebookFor } from "./notebook.ts";
import { record, recordRepeat } from "./outcome.ts";
import { precedentOf } from "./precedent.ts";
import { objectionToTesting } from "./resume.ts";
import { trainingOn } from "./training.ts";

/** A generation that was left without a test, since its verdict could not have been applied. */
export interface Abandoned {
  id: string;
  objection: string;
}

export interface GenerationTerms {
  /** A hand-written candidate, in place of a proposal. */
  offer?: Offer;
  /** A run by hand ends by testing what is staged. */
  byHand: boolean;
  isLast: boolean;
}

/** Evidence, proposal, screen, test, record. Each step is in the generation's log before the next, and is not done twice. */
export async function runGeneration(
  loop: RunContext,
  open: OpenGeneration,
  { offer, byHand, isLast }: GenerationTerms,
): Promise<Generation | Abandoned> {
  const { services } = loop;
  const { log, incumbent } = open;
  try {
    if (!log.facts.candidate) {
      if (!offer) await stageOneEdit(loop, open);
      // People have had time to drop an edit, or to decide on an earlier promotion.
      await readDecisions(loop);
      const training = await trainingOn(loop, open);
      const isEnding = byHand && (isLast || !hasWork(training.knowledge));
      const candidate = offer ?? (await offerStaged(loop, open, training, isEnding));
      if ("decision" in candidate) return await record(services, open, candidate);
      await freezeCandidate(services, open, candidate);
    }
    const overlay = await frozenOverlay(open);
    const objection = objectionToTesting(log.facts, { base: incumbent.targets, overlay }, loop);
    if (objection) return { id: log.facts.id, objection };
    const precedent = log.tests.size === 0 && (await precedentOf(loop, log.facts));
    if (precedent) return await recordRepeat(services, open, precedent, loop.promotions);
    return await record(services, open, await testCandidate(loop, open, overlay));
  } catch (error) {
    if (!(error instanceof BudgetSpent)) throw error;
    const reasons = ["The budget ran out before the edit was screened."];
    return record(services, open, { decision: "insufficient_evidence", reasons, closed: false });
  }
}

async function stageOneEdit(loop: RunContext, open: OpenGeneration): Promise<void> {
  const { log } = open;
  const training = await trainingOn(loop, open, log.facts);
  if (!log.facts.train) await gatherEvidence(loop, open, training);
  const goal = log.facts.train?.goal;
  if (!goal || log.facts.edit) return;
  const notebook = await notebookFor(loop, log.facts, training.staged);
  const bundle = await stageBundle(loop, open, training, notebook);
  const edit = await proposeEdit(loop, open, training, { bundle, notebook, goal });
  await screenAndStage(loop, open, training, goal, edit);
}
