import type { Cause } from "../domain/bundle.ts";
import { listOf } from "../domain/check-kinds.ts";
import { failureOf } from "../domain/failure.ts";
import { type Mismatch, mismatchIn } from "../domain/mismatch.ts";
import { clip } from "../domain/words.ts";
import { type Case, onePerTask } from "./case.ts";

type Complaint = Omit<Cause, "tasks">;

/** The failures by cause, the cause that spoils the most tasks first. A trial may have several. */
export function causesOf(cases: Case[]): (Complaint & { cases: Case[] })[] {
  const labelled = hasLabels(cases);
  const causes = new Map<string, Complaint & { cases: Case[] }>();
  for (const one of cases) {
    for (const complaint of complaintsOf(one, labelled)) {
      const key = complaint.label || complaint.skill ? complaint.cause : shapeOf(complaint.cause);
      const known = causes.get(key) ?? { ...complaint, cases: [] };
      if (known.cases.at(-1) !== one) known.cases.push(one);
      causes.set(key, known);
    }
  }
  return [...causes.values()].sort((a, b) => onePerTask(b.cases).length - onePerTask(a.cases).length);
}

/** The answer that a failed trial's feedback names as right. */
export const expectedIn = (one: Case): string | undefined =>
  failedFeedback(one).flatMap((feedback) => mismatchIn(feedback)?.accepted ?? [])[0];

const failedFeedback = ({ trial, task }: Case): string[] =>
  task.feedback ? trial.outcome.checks.filter(({ score }) => score < 1).map(({ feedback }) => feedback) : [];

function complaintsOf(one: Case, labelled: boolean): Complaint[] {
  const { trial, task } = one;
  const failure = failureOf(trial, task.skill);
  if (!failure) return [];
  if (failure === "cap") return [{ cause: `The agent ran into its cap on ${trial.outcome.cap}.` }];
  if (failure === "skill never loaded" || failure === "wrong skill loaded") {
    const { skill } = task;
    return [{ cause: `The skill "${skill}" was never loaded. Its description may not say when to use it.`, skill }];
  }
  const complaints = failedFeedback(one).map((feedback) => {
    const mismatch = mismatchIn(feedback);
    return mismatch ? complaintOf(mismatch, labelled) : { cause: gistOfFeedback(feedback) };
  });
  const telling = complaints.filter(({ cause }) => cause);
  return telling.length > 0 ? telling : [{ cause: "A check failed." }];
}

function complaintOf({ answer, accepted: [expected = ""], padded }: Mismatch, labelled: boolean): Complaint {
  const right = clip(expected, 100);
  if (padded || wordsIn(answer) > 2 * wordsIn(expected) + 1) {
    return {
      cause: `The answer has the wrong form: it says more than an expected one, such as "${right}".`,
      form: true,
    };
  }
  return labelled
    ? { cause: `The answer should have been "${right}".`, label: right }
    : { cause: `The answer is wrong, such as "${clip(answer, 100)}" for "${right}".`.replace(/\s+/g, " ") };
}

/** Answers that recur from task to task are labels, and each has a rule behind it. Others could only be memorised. */
function hasLabels(cases: Case[]): boolean {
  const answers = onePerTask(cases).flatMap(({ task }) =>
    task.checks.flatMap((check) => ("answer" in check ? listOf(check.answer).slice(0, 1) : [])),
  );
  return new Set(answers).size <= answers.length / 2;
}

/** A check sums up on its first line, which is often just an exit code. What it printed after that says more. */
function gistOfFeedback(feedback: string): string {
  const [summary = "", ...printed] = feedback.split("\n").map((line) => line.trim());
  const telling = printed.find((line) => /error|fail|expected|assert/i.test(line)) ?? printed.findLast(Boolean);
  return (telling ?? summary).slice(0, 200);
}

/** Complaints that differ only in numbers, paths and quoted values have one cause. */
const shapeOf = (complaint: string): string => complaint.replace(/"[^"]*"|'[^']*'|`[^`]*`|\S*\/\S*|\d+/g, "#");

const wordsIn = (text: string): number => text.match(/\S+/g)?.length ?? 0;
