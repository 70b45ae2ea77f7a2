import { withoutColour } from "../checks/output.ts";
import { totalTokens } from "../domain/model.ts";
import { type Case, onePerTask, passed } from "./case.ts";
import { causesOf } from "./causes.ts";

/** The cases worth a proposer's time, best first: failures, then passes of the same tasks, then the most expensive passes. */
export function selectCases(cases: Case[], most: number): Case[] {
  const newestFirst = cases.toReversed();
  // Taking the causes in turn keeps a common one from crowding out the others.
  const failures = inTurn(causesOf(newestFirst).map((cause) => cause.cases));
  const passes = newestFirst.filter(passed).sort((a, b) => costOf(b) - costOf(a));
  const firstFailures = onePerTask(failures);
  const failedTasks = new Set(firstFailures.map(({ task }) => task.id));
  const contrasts = onePerTask(passes.filter(({ task }) => failedTasks.has(task.id)));
  const chosen = [...new Set([...firstFailures, ...contrasts, ...failures, ...onePerTask(passes)])].slice(0, most);
  return [...chosen.filter((one) => !passed(one)), ...chosen.filter(passed)];
}

/** What the checks printed. The names and commands of a task's own stay hidden, since those can hold the answer. */
export function feedbackOf({ trial, task }: Case): string {
  const { cap, checks } = trial.outcome;
  if (cap) return `The agent ran into its cap on ${cap}.`;
  if (!task.feedback) return "This task withholds what its checks print.";
  return checks
    .flatMap(({ name, score, feedback, rule }, at) => {
      const verdict = score === 1 ? "passed" : `scored ${Number(score.toFixed(2))}`;
      if (rule) return rule === "broken" ? [`The house rule "${name}" was broken. ${feedback}`] : [];
      return [`Check ${at + 1} ${verdict}. ${feedback}`];
    })
    .map((text) => withoutColour(text).trim())
    .join("\n");
}

const costOf = ({ trial: { usage, seconds } }: Case): number =>
  usage.usd ?? (usage.tokens ? totalTokens(usage.tokens) : seconds);

function inTurn(lists: Case[][]): Case[] {
  const ranked = lists.flatMap((list) => list.map((one, rank) => ({ one, rank })));
  return [...new Set(ranked.sort((a, b) => a.rank - b.rank).map(({ one }) => one))];
}
