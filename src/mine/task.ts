import { join, relative } from "node:path";
import { INERT } from "../corpus/files.ts";
import { GIT_MODE } from "../corpus/git.ts";
import type { NewFile, NewTask } from "../corpus/write.ts";
import type { CheckSpec } from "../domain/check.ts";
import type { Config } from "../domain/config.ts";
import type { Environment } from "../domain/environment.ts";
import { isInside } from "../domain/paths.ts";
import type { Split } from "../domain/task.ts";
import { shellWord } from "../domain/words.ts";
import { MINED } from "./earlier-runs.ts";
import type { Fix, FixFile } from "./fix.ts";
import type { Reporter } from "./reporters.ts";

export interface MinedDraft {
  fix: Fix;
  reporter?: Reporter;
  environment: Environment;
  checks: CheckSpec[];
  /** Those of the house rules that hold for it. */
  ruleTags?: string[];
  prompt: string;
  promptModel?: string;
  split?: Split;
}

/** A fix as a task: its parent is the start state, its tests are hidden, and the rest is the solution. */
export function taskOf(draft: MinedDraft, { repo, corpus }: Pick<Config, "repo" | "corpus">): NewTask {
  const { fix, reporter, environment, checks, ruleTags = [], prompt, promptModel, split } = draft;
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
      tags: ["mined", ...(/^(feat|fix|perf|refactor)\b/.exec(commit.message)?.slice(1) ?? []), ...ruleTags],
      provenance: { source: MINED, commit: commit.id, date: commit.date, promptModel },
      ...(Object.keys(environment).length > 0 && { environment: { ...environment, ...(mounts && { mounts }) } }),
      // House rules judge all that the commit did, its tests included.
      solution: {
        files: Object.fromEntries(
          hidden
            .filter(({ mode }) => mode !== GIT_MODE.link)
            .map(({ path }) => [path, { from: `hidden/${path}${INERT}` }]),
        ),
        ...(deleted.length > 0 && { run: `rm -f -- ${deleted.join(" ")}` }),
      },
      checks,
    },
    inert: true,
    files: [
      ...hidden.flatMap((file) => newFile("hidden", file)),
      ...(reporter ? [{ ...reporter, path: `hidden/${reporter.path}` }] : []),
      ...solution.flatMap((file) => newFile("solution", file)),
    ],
  };
}

function newFile(folder: string, { path, mode, content }: FixFile): NewFile[] {
  if (!content) return [];
  const place = `${folder}/${path}`;
  if (mode === GIT_MODE.link) return [{ path: place, link: String(content) }];
  return [{ path: place, content, executable: mode === GIT_MODE.executable }];
}
