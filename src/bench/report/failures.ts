import { sum } from "simple-statistics";
import { plural } from "../../domain/words.ts";
import { keyOf } from "../diagnose.ts";
import type { BenchResult, Diagnosis, FailureTotal } from "../result.ts";

/** One thing that failed, over all arms. */
interface FailureRow {
  what: string;
  /** For each arm, the trials that failed it. */
  counts: number[];
  example: FailureTotal & { arm: string };
  /** Where report.html shows the example. */
  anchor?: string;
}

const MOST_EXAMPLES = 10;

const WORDING: Record<FailureTotal["kind"], (name: string) => string> = {
  check: (name) => `failed the check: ${name}`,
  message: (text) => `a check said: ${text}`,
  rule: (name) => `broke the house rule: ${name}`,
  cap: (name) => `ran into caps.${name}`,
  exit: (code) => `the agent exited with ${code}`,
  skill: (name) => `failed without loading the skill ${name}`,
};

/** An ablation has an arm for each part, so only its incumbent is shown. */
export const shownDiagnoses = ({ diagnoses, kind }: BenchResult): Diagnosis[] =>
  diagnoses.slice(0, kind === "ablate" ? 1 : undefined);

/** The most frequent first. An example is a candidate's where one failed so, since that is what is left to fix. */
export function failureRows(result: BenchResult): FailureRow[] {
  const diagnoses = shownDiagnoses(result);
  const candidates = new Set(result.verdicts.map(({ arm }) => arm));
  const rows = new Map<string, FailureRow>();
  for (const [place, { arm, failed = [] }] of diagnoses.entries()) {
    for (const total of failed) {
      const [what, example] = [WORDING[total.kind](total.name), { ...total, arm }];
      const row = rows.get(keyOf(total)) ?? { what, counts: diagnoses.map(() => 0), example };
      row.counts[place] = total.trials;
      if (candidates.has(arm) && !candidates.has(row.example.arm)) row.example = example;
      rows.set(keyOf(total), row);
    }
  }
  return [...rows.values()]
    .sort((a, b) => sum(b.counts) - sum(a.counts))
    .map((row, at) => (at < MOST_EXAMPLES ? { ...row, anchor: `failure-${at + 1}` } : row));
}

export function describeFaults({ diagnoses }: BenchResult): string | false {
  const counts = diagnoses.filter(({ faults }) => faults > 0).map(({ arm, faults }) => `${faults} of ${arm}`);
  const all = plural(sum(diagnoses.map(({ faults }) => faults)), "trial");
  return counts.length > 0 && `Faults outside the agent's control left ${all} without a score (${counts.join(", ")}).`;
}
