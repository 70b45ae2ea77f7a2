import { withoutColour } from "../checks/output.ts";
import { type CheckFailure, type CheckResult, WRONG_ANSWER } from "../domain/check.ts";
import { failureOf } from "../domain/failure.ts";
import { totalTokens } from "../domain/model.ts";
import type { PinnedTask } from "../domain/task.ts";
import type { ScoredTrial } from "../domain/trial.ts";
import { clip } from "../domain/words.ts";

/** A train trial with its task. */
export interface TrainCase {
  trial: ScoredTrial;
  task: PinnedTask;
}

/**
 * Complaints with one `key` have one cause. Without a key, the sentence is the key. `general` words the cause if their
 * sentences differ, so that one task's values do not pass for those of all.
 */
type Complaint = { cause: string; skill?: string; key?: string; general?: string };
type CauseGroup = Pick<Complaint, "cause" | "skill"> & { cases: TrainCase[] };

/** The failures by cause, first those of the task in `focus` and then those that fail the most tasks. A trial may have several. */
export function causesOf(cases: TrainCase[], focus?: string): CauseGroup[] {
  const complaints = cases.map((one) => complaintsOf(one).map((complaint) => ({ ...complaint, one })));
  const groups = new Map<string, CauseGroup>();
  for (const { one, cause, skill, key = cause, general } of inTurn(complaints)) {
    const group = groups.get(key) ?? { cause, skill, cases: [] };
    if (general && cause !== group.cause) group.cause = general;
    if (!group.cases.includes(one)) group.cases.push(one);
    groups.set(key, group);
  }
  const isFocus = ({ task }: TrainCase): number => Number(task.id === focus);
  const rankOf = (group: CauseGroup): number =>
    onePerTask(group.cases).length + (group.cases.some(isFocus) ? cases.length : 0);
  for (const group of groups.values()) group.cases.sort((a, b) => isFocus(b) - isFocus(a));
  return [...groups.values()].sort((a, b) => rankOf(b) - rankOf(a));
}

/** The cases worth a proposer's time, best first: failures, then passes of the same tasks, then the most expensive passes. */
export function selectCases(cases: TrainCase[], most: number, focus?: string): TrainCase[] {
  const newestFirst = cases.toReversed();
  const failures = inTurn(causesOf(newestFirst, focus).map((cause) => cause.cases));
  const passes = onePerTask(newestFirst.filter(passed).sort((a, b) => costOf(b) - costOf(a)));
  const contrasts = passes.filter((pass) => failures.some(({ task }) => task.id === pass.task.id));
  const chosen = [...new Set([...onePerTask(failures), ...contrasts, ...failures, ...passes])].slice(0, most);
  return [...chosen.filter((one) => !passed(one)), ...chosen.filter(passed)];
}

export const passed = ({ trial }: TrainCase): boolean => trial.outcome.score === 1;

export function onePerTask(cases: TrainCase[]): TrainCase[] {
  const seen = new Set<string>();
  return cases.filter(({ task }) => !seen.has(task.id) && seen.add(task.id));
}

const costOf = ({ trial: { usage, seconds } }: TrainCase): number =>
  usage.usd ?? (usage.tokens ? totalTokens(usage.tokens) : seconds);

/** The first of each list, then the second of each, so that a long list does not crowd out the others. */
function inTurn<Item>(lists: Item[][]): Item[] {
  const ranked = lists.flatMap((list) => list.map((item, rank) => ({ item, rank })));
  return ranked.sort((a, b) => a.rank - b.rank).map(({ item }) => item);
}

export function complaintsOf({ trial, task }: TrainCase): Complaint[] {
  const failure = failureOf(trial, task.skill);
  if (!failure) return [];
  if (failure === "cap") return [{ cause: `The agent ran into its cap on ${trial.outcome.cap}.` }];
  const failed = task.feedback ? trial.outcome.checks.filter(({ score, advisory }) => score < 1 && !advisory) : [];
  const rules = failed.filter(({ rule }) => rule).map(ruleComplaint);
  if (failure === "skill never loaded" || failure === "wrong skill loaded") {
    const { skill } = task;
    const cause = `The skill "${skill}" was never loaded. Its description may not say when to use it.`;
    return [{ cause, skill }, ...rules];
  }
  const own = failed.filter(({ rule }) => !rule).flatMap(checkComplaints);
  return rules.length + own.length > 0 ? [...rules, ...own] : [{ cause: "A check failed." }];
}

/** What one failed check says went wrong, if it says anything. */
export const checkComplaints = (check: CheckResult): Complaint[] =>
  failuresOf(check)
    .filter(({ kind, test, got }) => kind !== "failed" || test || got)
    .map(factComplaint);

/** A result that states no failures is known by its feedback as a whole. */
const failuresOf = ({ failures, feedback }: CheckResult): CheckFailure[] =>
  failures ?? [{ kind: "failed", got: withoutColour(feedback) }];

function ruleComplaint({ name, failures: [first] = [] }: CheckResult): Complaint {
  const example = first && (first.expected || first.got) ? `, for example: ${describe(first).replace(/\.$/, "")}` : "";
  return { key: `rule ${name}`, cause: `The house rule "${name}" was broken${example}.` };
}

function factComplaint(failure: CheckFailure): Complaint {
  const { test = "", kind, expected, got = "" } = failure;
  // An exception is the same wherever it is thrown, but an assertion means something only in its own test.
  const place = /(Error|Exception)$/.test(kind) ? "" : test.replace(/\[.*/s, "");
  // The cases of one parametrised test differ in what they expect, and so do the answers to different tasks.
  const varies = (place && test !== place) || kind === WRONG_ANSWER;
  return {
    key: JSON.stringify([kind, place, varies ? "" : (expected ?? shapeOf(got))]),
    cause: describe(failure),
    general: varies ? `${describe({ test: place, kind })}. The values differ: see each trial's feedback.` : undefined,
  };
}

function describe({ test, kind, expected, got }: CheckFailure): string {
  const details = expected === undefined ? [got] : [`expected ${clip(expected, 200)}`, got && `got ${got}`];
  const parts = [test, kind !== "failed" || !got ? kind : "", details.filter(Boolean).join(", ")];
  return clip(parts.filter(Boolean).join(": ").replace(/\s+/g, " "), 400);
}

/** Messages that differ only in numbers and paths have one cause. */
const shapeOf = (message: string): string => message.replace(/(?<!\S)\S*\/\S*|\b\d\w*/g, "#");
