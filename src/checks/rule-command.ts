import { posix } from "node:path";
import { type Execution, listOf } from "../domain/check-kinds.ts";
import { folderMatcher } from "../domain/targets.ts";
import type { Change } from "../domain/trial.ts";
import { shellWord } from "../domain/words.ts";
import type { Attempt } from "./attempt.ts";

const FILES = "{files}";

type Rule = Execution & { when?: string | string[] | undefined };

/** One run of a house rule's command. */
export interface RuleRun {
  folder: string;
  command: string;
}

/** Where a rule's command runs, with `{files}` filled in. There is no run where it would have nothing to look at. */
export async function runsOf(
  { run, when = "**", per }: Rule,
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
export function commandFor(runs: RuleRun[]): string {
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
