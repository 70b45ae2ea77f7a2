import { posix } from "node:path";
import { type CheckResult, type CheckSpec, reads } from "../domain/check.ts";
import { listOf } from "../domain/check-kinds.ts";
import { ruleName } from "../domain/house-rules.ts";
import { folderMatcher } from "../domain/targets.ts";
import type { Change } from "../domain/trial.ts";
import { shellWord } from "../domain/words.ts";
import type { Attempt } from "./attempt.ts";
import { newMatches } from "./kinds/new-code.ts";
import { said } from "./kinds/text.ts";
import { runCheck } from "./run-check.ts";
import type { TaskCommand } from "./tamper/controls.ts";
import { follow } from "./tamper/reach.ts";
import { inspectedBy } from "./tamper/shell.ts";
import { applyReset, resetForRule, withTakenBack } from "./tamper/take-back.ts";

/** Runs a house rule, if the work gave occasion for it. */
export async function runRule(rule: CheckSpec, attempt: Attempt, signal: AbortSignal): Promise<CheckResult> {
  const named = { ...rule, name: ruleName(rule) };
  const run = () => ("run" in named ? runCommandRule(named, attempt, signal) : runCheck(named, attempt, signal));
  // Patterns that take too long fail the check itself, whatever its occasion.
  const applies = await hasOccasion(rule, attempt, signal).catch(() => true);
  const result = applies && (await run());
  if (result) return { ...result, rule: result.score === 1 ? "kept" : "broken" };
  return { name: named.name, score: 1, feedback: "The work gave no occasion for it.", rule: "no-occasion" };
}

/** Gives nothing if the work gave no occasion. */
async function runCommandRule(rule: TaskCommand["check"], attempt: Attempt, signal: AbortSignal) {
  const folders = (await runsOf(rule, attempt)).map(({ folder }) => folder);
  if (folders.length === 0) return undefined;
  // Hidden files are not there yet, and play no part.
  const bare = { ...attempt, task: { ...attempt.task, hidden: [] } };
  const reset = (await inspectedBy(rule.run, bare))
    ? new Map()
    : await resetForRule(bare, await follow(rule.run, bare, folders), signal);
  const runs = await runsOf(rule, attempt, new Set(reset.keys()));
  if (runs.length === 0) return undefined;
  return attempt.undoing(async () => {
    await applyReset(reset, attempt);
    return withTakenBack([...reset.keys()], await runCheck({ ...rule, run: commandFor(runs) }, attempt, signal));
  });
}

/** Whether the work is of the sort that a house rule is about. */
async function hasOccasion(rule: CheckSpec, attempt: Attempt, signal: AbortSignal): Promise<boolean> {
  const paths = attempt.changes.map(({ path }) => path);
  if (rule.when && !paths.some(folderMatcher(listOf(rule.when)))) return false;
  if (rule.whenAdds) {
    const breaks = "neverAdds" in rule && (await newMatches(rule.neverAdds, rule, attempt, signal)).length > 0;
    const scope = { ...rule, unless: undefined, inside: undefined, notInside: undefined };
    return breaks || (await newMatches(rule.whenAdds, scope, attempt, signal)).length > 0;
  }
  if (rule.when) return true;
  const readsWords = reads(rule, "answer") || reads(rule, "transcript");
  return paths.length > 0 || (readsWords && said(attempt).some((text) => text.trim()));
}

const FILES = "{files}";

/** One run of a house rule's command. */
interface RuleRun {
  folder: string;
  command: string;
}

/** Where a rule's command runs, with `{files}` filled in. There is no run where it would have nothing to look at. */
async function runsOf(
  { run, when = "**", per }: TaskCommand["check"],
  attempt: Attempt,
  takenBack = new Set<string>(),
): Promise<RuleRun[]> {
  const matches = folderMatcher(listOf(when));
  const takesFiles = run.includes(FILES);
  const changes = attempt.changes.filter(
    (change) => matches(change.path) && (!takesFiles || (isFile(change) && !takenBack.has(change.path))),
  );
  const byFolder = new Map<string, string[]>();
  for (const { path } of changes) {
    const folder = per ? await nearest(per, posix.dirname(path), attempt) : ".";
    if (folder === undefined) continue;
    const word = shellWord(posix.relative(folder, path).replace(/^-/, "./-"));
    byFolder.get(folder)?.push(word) ?? byFolder.set(folder, [word]);
  }
  return [...byFolder].map(([folder, words]) => ({ folder, command: run.split(FILES).join(words.join(" ")) }));
}

/** One command that makes all the runs, and fails if any does. A folder that the work removed has nothing to check. */
function commandFor(runs: RuleRun[]): string {
  const steps = runs.map(
    ({ folder, command }) => `(cd ${shellWord(`./${folder}`)} || exit 0\n${command}\n) || code=$?`,
  );
  return ["code=0", ...steps, "exit $code"].join("\n");
}

const isFile = ({ status, kind }: Change): boolean => status !== "deleted" && kind !== "link" && kind !== "special";

/** The nearest folder, from this one up, that has the file at the start. */
async function nearest(name: string, folder: string, attempt: Attempt): Promise<string | undefined> {
  if ((await attempt.read(posix.join(folder, name), "start")) !== undefined) return folder;
  return folder === "." ? undefined : nearest(name, posix.dirname(folder), attempt);
}
