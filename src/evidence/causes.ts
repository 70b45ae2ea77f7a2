import { withoutColour } from "../checks/output.ts";
import type { Cause } from "../domain/bundle.ts";
import { type CheckFailure, type CheckResult, PADDED_ANSWER, WRONG_ANSWER } from "../domain/check.ts";
import { listOf } from "../domain/check-kinds.ts";
import { failureOf } from "../domain/failure.ts";
import { clip } from "../domain/words.ts";
import { type Case, onePerTask } from "./case.ts";

/** Complaints with one `key` have one cause. Without a key, the sentence is the key. */
type Complaint = Omit<Cause, "tasks"> & { key?: string };
type Group = Omit<Cause, "tasks"> & { cases: Case[] };

/** The failures by cause, the cause that fails the most tasks first. A trial may have several. */
export function causesOf(cases: Case[]): Group[] {
  const labelled = hasLabels(cases);
  // Taking the trials in turn keeps one with many failures from crowding out the others.
  const complaints = cases
    .flatMap((one) => complaintsOf(one, labelled).map((complaint, rank) => ({ one, complaint, rank })))
    .sort((a, b) => a.rank - b.rank);
  const groups = new Map<string, Group>();
  for (const { one, complaint } of complaints) {
    const { key = complaint.cause, ...cause } = complaint;
    const group = groups.get(key) ?? { ...cause, cases: [] };
    if (!group.cases.includes(one)) group.cases.push(one);
    groups.set(key, group);
  }
  return [...groups.values()].sort((a, b) => onePerTask(b.cases).length - onePerTask(a.cases).length);
}

/** The answer that a failed trial should have given. */
export const expectedIn = (one: Case): string | undefined =>
  failedChecks(one).flatMap(failuresOf).find(isAboutAnswer)?.expected;

const failedChecks = ({ trial, task }: Case): CheckResult[] =>
  task.feedback ? trial.outcome.checks.filter(({ score, advisory }) => score < 1 && !advisory) : [];

/** A result without facts, such as one from an earlier release, is known by its feedback as a whole. */
const failuresOf = ({ failures, feedback }: CheckResult): CheckFailure[] =>
  failures ?? [{ kind: "failed", got: withoutColour(feedback) }];

const isAboutAnswer = ({ kind }: CheckFailure): boolean => kind === WRONG_ANSWER || kind === PADDED_ANSWER;

function complaintsOf(one: Case, labelled: boolean): Complaint[] {
  const { trial, task } = one;
  const failure = failureOf(trial, task.skill);
  if (!failure) return [];
  if (failure === "cap") return [{ cause: `The agent ran into its cap on ${trial.outcome.cap}.` }];
  const failed = failedChecks(one);
  const rules = failed.filter(({ rule }) => rule).map(ruleComplaint);
  if (failure === "skill never loaded" || failure === "wrong skill loaded") {
    const { skill } = task;
    const cause = `The skill "${skill}" was never loaded. Its description may not say when to use it.`;
    return [{ cause, skill }, ...rules];
  }
  const own = failed
    .filter(({ rule }) => !rule)
    .flatMap(failuresOf)
    .filter(({ kind, test, got }) => kind !== "failed" || test || got)
    .map((each) => (isAboutAnswer(each) ? answerComplaint(each, labelled) : factComplaint(each)));
  return rules.length + own.length > 0 ? [...rules, ...own] : [{ cause: "A check failed." }];
}

function ruleComplaint({ name, failures: [first] = [] }: CheckResult): Complaint {
  const example = first && (first.expected || first.got) ? `, for example: ${describe(first)}` : "";
  return { key: `rule ${name}`, cause: `The house rule "${name}" was broken${example}.` };
}

function factComplaint(failure: CheckFailure): Complaint {
  const { test = "", kind, expected, got = "" } = failure;
  // An exception is the same wherever it is thrown, but an assertion means something only in its own test.
  const place = /(Error|Exception)$/.test(kind) ? "" : test.replace(/\[.*/s, "");
  const detail = place && test !== place ? "" : (expected ?? shapeOf(got));
  return { key: JSON.stringify([kind, place, detail]), cause: describe(failure) };
}

function describe({ test, kind, expected, got }: CheckFailure): string {
  const details = expected === undefined ? [got] : [`expected ${clip(expected, 200)}`, got && `got ${got}`];
  const parts = [test, kind !== "failed" || !got ? kind : "", details.filter(Boolean).join(", ")];
  return clip(parts.filter(Boolean).join(": ").replace(/\s+/g, " "), 400);
}

function answerComplaint({ kind, expected = "", got = "" }: CheckFailure, labelled: boolean): Complaint {
  const right = clip(expected, 100);
  if (kind === PADDED_ANSWER || wordsIn(got) > 2 * wordsIn(expected) + 1) {
    const cause = `The answer has the wrong form: it says more than an expected one, such as "${right}".`;
    return { key: PADDED_ANSWER, cause, form: true };
  }
  if (labelled) return { cause: `The answer should have been "${right}".`, label: right };
  const cause = `The answer is wrong, such as "${clip(got, 100)}" for "${right}".`.replace(/\s+/g, " ");
  return { key: WRONG_ANSWER, cause };
}

/** Answers that recur from task to task are labels, and each has a rule behind it. Others could only be memorised. */
function hasLabels(cases: Case[]): boolean {
  const answers = onePerTask(cases).flatMap(({ task }) =>
    task.checks.flatMap((check) => ("answer" in check ? listOf(check.answer).slice(0, 1) : [])),
  );
  return new Set(answers).size <= answers.length / 2;
}

/** Messages that differ only in numbers and paths have one cause. */
const shapeOf = (message: string): string => message.replace(/(?<!\S)\S*\/\S*|\b\d\w*/g, "#");

const wordsIn = (text: string): number => text.match(/\S+/g)?.length ?? 0;
