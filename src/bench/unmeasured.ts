import { isScored, type ScoredTrial, type TrialResult } from "../domain/trial.ts";
import { isUnstarted, unrunnableIn } from "../runner/unusable.ts";
import type { Measurement } from "./result.ts";
import type { Row } from "./table.ts";

/** The pairs in which neither arm's work was judged. They tie at 0, and would have whatever the arms held. */
export function blindPairsOf(rows: Row[], arm: string, baseline: string): { pairs: number; causes: string[] } {
  const blind = rows
    .map(({ arms }) => [arm, baseline].map((name) => whyUnjudged(arms.get(name)?.trial)))
    .filter((causes) => causes.every(Boolean));
  return { pairs: blind.length, causes: [...new Set(blind.flat().filter((cause) => cause !== undefined))] };
}

function whyUnjudged(trial: ScoredTrial | undefined): string | undefined {
  if (!trial || trial.outcome.score > 0) return undefined;
  const { cap, exitCode, ungraded, checks } = trial.outcome;
  if (cap) return `ran into its cap (caps.${cap})`;
  if (ungraded) return `failed before its checks (${checks[0]?.name})`;
  const check = unrunnableIn(trial);
  if (check) return `had a check that could not run (${check.unrunnable})`;
  return exitCode ? `had its agent exit with ${exitCode}` : undefined;
}

/** The tasks that have only ever faulted before their agent started, each with its last cause. */
export function unstartedTasks({ trials }: Pick<Measurement, "trials">): Map<string, string> {
  const begun = (trial: TrialResult) => isScored(trial) || (trial.outcome.kind === "fault" && !isUnstarted(trial));
  const started = new Set(trials.filter(begun).map(({ task }) => task));
  return new Map(
    trials.flatMap(({ task, outcome }) =>
      outcome.kind === "fault" && !started.has(task) ? [[task, outcome.message] as const] : [],
    ),
  );
}
