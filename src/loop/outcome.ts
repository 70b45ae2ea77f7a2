import { sum } from "simple-statistics";
import type { Generation, TrialSpend } from "../domain/generation.ts";
import type { TrialResult } from "../domain/trial.ts";
import type { Promotions } from "../promotion/decisions.ts";
import { type Tested, type Untested, writeRecord } from "../promotion/record.ts";
import type { TrialServices } from "../runner/services.ts";
import { saveGeneration } from "../store/generations.ts";
import type { OpenGeneration } from "./begin.ts";

type OutcomeWriter = Pick<TrialServices, "project" | "runner">;

/** Writes the promotion record, and closes the generation unless only the budget ended it. */
export async function record(
  { project, runner }: OutcomeWriter,
  { log }: OpenGeneration,
  finding: Tested | Untested,
): Promise<Generation> {
  const { decision, reasons, verdict, createdAt, expiresAt } = await writeRecord(project, log.facts, finding);
  const closed =
    "closed" in finding
      ? finding.closed
      : finding.verdict.decision !== "insufficient_evidence" || finding.verdict.closed;
  const spent = spentOn(await runner.ownedBy(log.facts.uid));
  const outcome = { closed, decision, reasons, verdict, createdAt, expiresAt, spent };
  if (closed) return saveGeneration(project.home, { ...log.facts, outcome });
  await log.note({ outcome });
  return log.facts;
}

/** Closes a generation whose candidate an earlier one has judged. */
export async function recordRepeat(
  { project, runner }: OutcomeWriter,
  { log: { facts } }: OpenGeneration,
  precedent: Generation,
  promotions: Promotions,
): Promise<Generation> {
  const { id, outcome } = precedent;
  // Whoever offers a declined promotion by hand wants it after all.
  if (!facts.proposer && promotions.get(id)?.state === "declined") {
    await saveGeneration(project.home, { ...precedent, dismissedAt: undefined, offered: facts.offered });
  }
  const reasons = [
    `Generation ${id} has already tested this change, and its verdict is still valid.`,
    ...(outcome?.reasons ?? []),
  ];
  const spent = spentOn(await runner.ownedBy(facts.uid));
  const repeated = outcome && { ...outcome, reasons, verdict: undefined, spent };
  return saveGeneration(project.home, { ...facts, repeats: id, outcome: repeated });
}

export function spentOn(trials: TrialResult[]): TrialSpend {
  const known = trials.flatMap(({ usage, judgeUsd }) => [usage.usd, judgeUsd]).filter((usd) => usd !== undefined);
  return { trials: trials.length, ...(known.length > 0 && { usd: sum(known) }) };
}
