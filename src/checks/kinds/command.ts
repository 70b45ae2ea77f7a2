import { mean } from "simple-statistics";
import { z } from "zod";
import type { CheckOf, CheckResult } from "../../domain/check.ts";
import { listOf } from "../../domain/check-kinds.ts";
import { jsonOf } from "../../domain/json.ts";
import { type CheckGrader, noResult, passUnless } from "../attempt.ts";
import { crashOf, type Executed, execute, whyNotStarted } from "../execute.ts";
import { expectedOf, unmet } from "../expectations.ts";
import { failuresIn, readable } from "../output.ts";

const MOST_METRICS = 50;
const MEASUREMENT = /(^|[^a-z])(ms|s|secs?|seconds|(run)?time|duration|latency|bytes|tokens|cost|usd)$/i;
const rewardSchema = z.number().min(0).max(1);

export const checkCommand: CheckGrader<"command"> = async (check, attempt, signal) => {
  const rewardFiles = listOf(check.reward);
  const reports = [...rewardFiles, ...listOf(check.metrics)];
  const executed = await execute({ ...check, reports }, attempt, signal);

  // bc prints a half as ".5", which is no JSON.
  const written = executed.reports.map((report) => jsonOf(report.trim().replace(/^\./, "0.")));
  const reward = rewardIn(written.slice(0, rewardFiles.length).find((report) => report !== undefined));
  const metrics = written.flatMap(numbersIn).slice(0, MOST_METRICS);

  const result = await resultOf(check, executed, reward, signal);
  const unrunnable = result.score === 0 && whyNotStarted(executed, attempt.task.prompt);
  return {
    ...result,
    feedback: `${result.feedback}\n${executed.output}`.trimEnd(),
    ...(unrunnable && { unrunnable }),
    ...(metrics.length > 0 && { metrics: Object.fromEntries(metrics) }),
  };
};

async function resultOf(
  check: CheckOf<"command">,
  executed: Executed,
  reward: number | undefined,
  signal: AbortSignal,
): Promise<CheckResult> {
  const { run: name } = check;
  const { exitCode, output } = executed;
  // Scripts that write a reward exit with any code.
  const wanted = check.exitCode ?? (reward === undefined ? 0 : exitCode);
  const crash = (executed.stopped || exitCode !== wanted) && crashOf(name, executed);
  if (crash) return crash;
  if (check.reward && reward === undefined) {
    return noResult(name, `It wrote no reward from 0 to 1 to ${listOf(check.reward).join(" or ")}.`);
  }

  const problems =
    executed.cut && expectedOf(check).length > 0
      ? [{ kind: "too much output", message: "It printed over 8 MiB, too much to search." }]
      : await unmet(check, { subject: "the output", texts: [output] }, signal);
  const result = passUnless(name, problems);
  const printed = () => [...failuresIn(readable(output)), ...(result.failures ?? [])];
  if (exitCode !== wanted) {
    const lines = [`Exit code ${exitCode}; expected ${wanted}.`, ...problems.map(({ message }) => message)];
    return { name, score: 0, feedback: lines.join("\n"), failures: printed() };
  }
  if (problems.length > 0 || reward === undefined) return result;
  return { name, score: reward, feedback: `Reward ${reward}.`, failures: reward < 1 ? printed() : [] };
}

/** A bare number, the `reward` of an object, or the mean of its named rewards. A time or a size is no reward. */
function rewardIn(report: unknown): number | undefined {
  const numbers = new Map(numbersIn(report));
  const named = [...numbers].filter(([name]) => !MEASUREMENT.test(name)).map(([, value]) => value);
  const rewards = numbers.size === 0 ? [report] : numbers.has("reward") ? [numbers.get("reward")] : named;
  const valid = z.array(rewardSchema).min(1).safeParse(rewards).data;
  return valid && mean(valid);
}

function numbersIn(report: unknown): [string, number][] {
  const entries = Object.entries(z.record(z.string(), z.unknown()).safeParse(report).data ?? {});
  return entries.filter((entry): entry is [string, number] => entry[0].length <= 100 && Number.isFinite(entry[1]));
}
