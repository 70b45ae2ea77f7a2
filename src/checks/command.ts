import { z } from "zod";
import type { CheckOf } from "../domain/check.ts";
import { listOf } from "../domain/check-kinds.ts";
import { jsonOf } from "../domain/json.ts";
import { type Executed, execute } from "./execute.ts";
import { expectedOf, unmet } from "./expectations.ts";
import type { Grader } from "./grader.ts";

const MOST_METRICS = 50;
const rewardSchema = z.number().min(0).max(1);

export const checkCommand: Grader<"command"> = async (check, attempt, signal) => {
  const rewardFiles = listOf(check.reward);
  const reports = [...rewardFiles, ...listOf(check.metrics)];
  const executed = await execute({ ...check, reports, discard: Boolean(check.own || check.rule) }, attempt, signal);
  const problems = await problemsOf(check, executed, signal);

  // bc prints a half as ".5", which is no JSON.
  const written = executed.reports.map((report) => jsonOf(report.trim().replace(/^\./, "0.")));
  const reward = check.reward ? rewardIn(written.slice(0, rewardFiles.length).find(isWritten)) : 1;
  if (reward === undefined) problems.push(`It wrote no reward from 0 to 1 to ${rewardFiles.join(" or ")}.`);
  const metrics = written.flatMap(numbersIn).slice(0, MOST_METRICS);

  const summary = problems.join("\n") || (check.reward ? `Reward ${reward}.` : "Passed.");
  return {
    name: check.run,
    score: problems.length > 0 ? 0 : (reward ?? 0),
    feedback: `${summary}\n${executed.output}`.trimEnd(),
    ...(metrics.length > 0 && { metrics: Object.fromEntries(metrics) }),
  };
};

async function problemsOf(check: CheckOf<"command">, executed: Executed, signal: AbortSignal): Promise<string[]> {
  if (executed.stopped) return [executed.stopped];
  // Scripts that write a reward exit with any code.
  const wanted = check.exitCode ?? (check.reward ? executed.exitCode : 0);
  const exit = executed.exitCode === wanted ? [] : [`Exit code ${executed.exitCode}; expected ${wanted}.`];
  if (executed.cut && expectedOf(check).length > 0) return [...exit, "It printed over 8 MiB, too much to search."];
  return [...exit, ...(await unmet(check, { subject: "the output", texts: [executed.output] }, signal))];
}

const isWritten = (report: unknown): boolean => report !== undefined;

/** A bare number, the `reward` of an object, or the one number in it. */
function rewardIn(report: unknown): number | undefined {
  const numbers = new Map(numbersIn(report));
  const only = numbers.size === 1 ? [...numbers.values()][0] : undefined;
  return rewardSchema.safeParse(numbers.get("reward") ?? only ?? report).data;
}

function numbersIn(report: unknown): [string, number][] {
  const entries = Object.entries(z.record(z.string(), z.unknown()).safeParse(report).data ?? {});
  return entries.filter((entry): entry is [string, number] => entry[0].length <= 100 && Number.isFinite(entry[1]));
}
