import { join, relative } from "node:path";
import type { CheckSpec } from "../../domain/check.ts";
import type { Config } from "../../domain/config.ts";
import type { Environment } from "../../domain/environment.ts";
import { isInside } from "../../domain/paths.ts";
import type { Split } from "../../domain/task.ts";
import { shellWord } from "../../domain/words.ts";
import type { NewFile, NewTask } from "../write.ts";
import { MINED } from "./chronology.ts";
import type { ChangedFile, Fix } from "./fix.ts";
import type { TestRun } from "./runners.ts";

export interface Draft {
  fix: Fix;
  run: TestRun;
  environment: Environment;
  check: CheckSpec;
  prompt: string;
  promptModel?: string;
  split?: Split;
}

/** A fix as a task: its parent is the start state, its tests are hidden, and the rest is the solution. */
export function taskOf(draft: Draft, { repo, corpus }: Pick<Config, "repo" | "corpus">): NewTask {
  const { fix, run, environment, check, prompt, promptModel, split } = draft;
  const { commit, parent, hidden, solution } = fix;
  const id = `${commit.date.slice(0, 10)}-${commit.id.slice(0, 10)}`;
  const deleted = solution.filter(({ content }) => !content).map(({ path }) => shellWord(path));
  // A path in the repository is written relative, so that the task works in every clone.
  const mounts = environment.mounts?.map(({ from, to }) => ({
    from: isInside(repo, from) ? relative(join(corpus, id), from) : from,
    to,
  }));
  return {
    id,
    task: {
      prompt,
      ref: parent,
      split,
      tags: ["mined", ...(/^(feat|fix|perf|refactor)\b/.exec(commit.message)?.slice(1) ?? [])],
      provenance: { source: MINED, commit: commit.id, date: commit.date, promptModel },
      ...(Object.keys(environment).length > 0 && { environment: { ...environment, ...(mounts && { mounts }) } }),
      ...(deleted.length > 0 && { solution: { run: `rm -f -- ${deleted.join(" ")}` } }),
      checks: [check],
    },
    files: [
      ...hidden.flatMap((file) => newFile("hidden", file)),
      ...(run.reporter ? [{ ...run.reporter, path: `hidden/${run.reporter.path}` }] : []),
      ...solution.flatMap((file) => newFile("solution", file)),
    ],
  };
}

function newFile(folder: string, { path, mode, content }: ChangedFile): NewFile[] {
  if (!content) return [];
  const place = `${folder}/${path}`;
  return [
    mode === "120000"
      ? { path: place, link: String(content) }
      : { path: place, content, executable: mode === "100755" },
  ];
}
