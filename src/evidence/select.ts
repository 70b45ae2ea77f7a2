import { failureOf } from "../domain/failure.ts";
import type { PinnedTask } from "../domain/task.ts";
import type { ScoredTrial } from "../domain/trial.ts";
import { totalTokens } from "../domain/usage.ts";

/** A train trial with its task. */
export interface Case {
  trial: ScoredTrial;
  task: PinnedTask;
}

export interface Cause {
  cause: string;
  cases: Case[];
}

/** The cases worth a proposer's time, best first: failures, then passes of the same tasks, then the dearest passes. */
export function selectCases(cases: Case[], most: number): Case[] {
  const newestFirst = cases.toReversed();
  // Taking the causes in turn keeps a common one from crowding out the others.
  const failures = inTurn(causesOf(newestFirst).map((cause) => cause.cases));
  const passes = newestFirst.filter(passed).sort((a, b) => dearness(b) - dearness(a));
  const firstFailures = onePerTask(failures);
  const failedTasks = new Set(firstFailures.map(({ task }) => task.id));
  const contrasts = onePerTask(passes.filter(({ task }) => failedTasks.has(task.id)));
  const chosen = [...new Set([...firstFailures, ...contrasts, ...failures, ...onePerTask(passes)])].slice(0, most);
  return [...chosen.filter((one) => !passed(one)), ...chosen.filter(passed)];
}

/** The failures by cause, the cause that spoils the most tasks first. A trial may have several. */
export function causesOf(cases: Case[]): Cause[] {
  const causes = new Map<string, Cause>();
  for (const one of cases) {
    for (const cause of complaintsOf(one)) {
      const known = causes.get(shapeOf(cause)) ?? { cause, cases: [] };
      known.cases.push(one);
      causes.set(shapeOf(cause), known);
    }
  }
  return [...causes.values()].sort((a, b) => onePerTask(b.cases).length - onePerTask(a.cases).length);
}

/** What the checks printed. Their names and commands stay hidden, since those can hold the answer. */
export function feedbackOf({ trial, task }: Case): string {
  const { cap, checks } = trial.outcome;
  if (cap) return `The agent ran into its cap on ${cap}.`;
  if (!task.feedback) return "This task withholds what its checks print.";
  const verdictOf = (score: number): string => (score === 1 ? "passed" : `scored ${Number(score.toFixed(2))}`);
  return checks.map(({ score, feedback }, at) => `Check ${at + 1} ${verdictOf(score)}. ${feedback}`.trim()).join("\n");
}

function complaintsOf({ trial, task }: Case): string[] {
  const failure = failureOf(trial, task.skill);
  if (!failure) return [];
  if (failure === "cap") return [`The agent ran into its cap on ${trial.outcome.cap}.`];
  if (failure === "skill never loaded" || failure === "wrong skill loaded") {
    return [`The skill "${task.skill}" was never loaded. Its description may not say when to use it.`];
  }
  const failed = task.feedback ? trial.outcome.checks.filter(({ score }) => score < 1) : [];
  const complaints = failed.map(({ feedback }) => gistOfFeedback(feedback)).filter(Boolean);
  return complaints.length > 0 ? [...new Set(complaints)] : ["A check failed."];
}

/** A check sums up on its first line, which is often just an exit code. What it printed after that says more. */
function gistOfFeedback(feedback: string): string {
  const [summary = "", ...printed] = feedback.split("\n").map((line) => line.trim());
  const telling = printed.find((line) => /error|fail|expected|assert/i.test(line)) ?? printed.findLast(Boolean);
  return (telling ?? summary).slice(0, 200);
}

/** Complaints that differ only in numbers, paths and quoted values have one cause. */
const shapeOf = (complaint: string): string => complaint.replace(/"[^"]*"|'[^']*'|`[^`]*`|\S*\/\S*|\d+/g, "#");

const passed = ({ trial }: Case): boolean => trial.outcome.score === 1;

const dearness = ({ trial: { usage, seconds } }: Case): number =>
  usage.usd ?? (usage.tokens ? totalTokens(usage.tokens) : seconds);

function onePerTask(cases: Case[]): Case[] {
  const seen = new Set<string>();
  return cases.filter(({ task }) => !seen.has(task.id) && seen.add(task.id));
}

function inTurn(lists: Case[][]): Case[] {
  const ranked = lists.flatMap((list) => list.map((one, rank) => ({ one, rank })));
  return [...new Set(ranked.sort((a, b) => a.rank - b.rank).map(({ one }) => one))];
}
