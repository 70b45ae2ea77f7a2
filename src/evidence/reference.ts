import { isSecret } from "../corpus/files.ts";
import type { Host } from "../domain/project.ts";
import type { PinnedFile, PinnedTask } from "../domain/task.ts";
import { withLineEnd } from "../domain/words.ts";
import { hasStartState } from "../workspace/copy.ts";
import { type FileDifference, unifiedDiff } from "../workspace/patch.ts";
import type { Disclosure } from "./held-out.ts";
import { startTexts, type TaskFiles, textsOf } from "./task-files.ts";

/** What a proposer gets of a train task besides its trials. */
export interface Reference {
  /** By their names in a trial's folder. */
  files: Record<string, string>;
  start: "safe" | "withheld" | "none";
}

/** The solution and the hidden tests, as diffs of the start state: they are short, and no test runner takes them for code. */
export async function referenceOf(
  host: Host,
  pinned: PinnedTask,
  { files, whyNoStart, whyNoReference }: Disclosure,
  isTarget: (path: string) => boolean,
): Promise<Reference> {
  const start = !hasStartState(pinned) ? "none" : whyNoStart ? "withheld" : "safe";
  if (!pinned.feedback) return { start, files: {} };
  if (whyNoReference) return { start, files: pinned.hidden.length > 0 || files.task.solution ? WITHHELD : {} };

  const { patch = "", run, answer } = files.task.solution ?? {};
  const isHidden = ({ path, digest }: PinnedFile) =>
    pinned.hidden.some((file) => file.path === path && file.digest === digest);
  // Applying a change of a target would pass for the proposer's edit.
  const solved = files.solution.filter((file) => !isHidden(file) && !isTarget(file.path));
  const tests = await diffOf(host, files, files.hidden);
  // Any other command is only a way of stating the answer, and the checks of held-out tasks may have it too.
  const commands = pinned.checks.flatMap((check) =>
    "run" in check && !check.rule && (tests || "tests" in check) ? [check.run] : [],
  );
  const left = pinned.hidden.length - files.hidden.length;
  const section = (title: string, text?: string) => (text ? `# ${title}\n\n${text.trim()}\n\n` : "");
  const texts = {
    "solution.diff": (await diffOf(host, files, solved)) + withLineEnd(patch),
    "tests.diff": tests,
    "reference.md": [
      section("The reference answer", answer),
      section("The reference solution also runs", run),
      section("The tests run with", commands.join("\n\n")),
      section("Withheld", left > 0 ? "Some hidden files, since tasks that you may not see have them too." : ""),
    ].join(""),
  };
  return { start, files: Object.fromEntries(Object.entries(texts).filter(([, text]) => text)) };
}

const WITHHELD = {
  "reference.md": "# Withheld\n\nThe solution and the tests, since they might give away a task that you may not see.\n",
};

async function diffOf(host: Host, files: TaskFiles, laid: PinnedFile[]): Promise<string> {
  const texts = await textsOf(laid);
  const start = await startTexts(host, files, [...texts.keys()]);
  const changes = laid.flatMap((file): FileDifference[] => {
    const version = (text?: string) =>
      text === undefined ? undefined : { kind: "text" as const, mode: file.executable ? "100755" : "100644", text };
    const [before, after] = [version(start.get(file.path)), version(texts.get(file.path))];
    const path = file.path.replace(/^\/+/, "");
    if (!after) return [];
    if (before?.text !== after.text) return [{ path, before, after }];
    // A start state lacks the commit's own copy of a hidden file.
    const isLacking =
      files.hidden.includes(file) && isSecret(file) && !files.workspace.some((own) => own.path === path);
    return isLacking ? [{ path, after }] : [];
  });
  return (await unifiedDiff(changes)).patch;
}
