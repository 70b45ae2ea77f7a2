import { isUtf8 } from "node:buffer";
import type { Attempt } from "../../checks/attempt.ts";
import { GIT_MODE, git } from "../../corpus/git.ts";
import { pinTasks } from "../../corpus/pin.ts";
import { selectTasks } from "../../corpus/select.ts";
import type { Host, Project } from "../../domain/project.ts";
import { folderMatcher, pathMatcher } from "../../domain/targets.ts";
import { GENERATED, type PinnedTask, type Task } from "../../domain/task.ts";
import { FaultError } from "../../domain/trial.ts";
import { concealedPaths } from "../../store/layout.ts";
import { type RehearserOptions, SolutionFailed, withRehearser } from "../../trial/rehearse.ts";
import { MOST_FILE_BYTES } from "../../workspace/capture.ts";
import { attemptOf, type ChangedTexts } from "./work.ts";

/** Work that the team accepted: a task's solution, or a commit that is no task. */
export interface AcceptedWork {
  /** The task's id, or the commit's. */
  id: string;
  task?: Task;
  commit?: string;
  attempt: Attempt;
}

/** Commits make up what the corpus lacks of this many. */
const LEAST_WORKS = 30;
const MOST_TASKS = 100;
/** A commit that changes more is an import or a reformatting. */
const MOST_FILES = 300;

type ReadingOptions = RehearserOptions & { signal: AbortSignal; say(line: string): void };

/** A mined task's solution is read from git, with no sandbox and no checkout. Any other is laid out, without its setup. */
export async function acceptedWork(
  project: Project,
  host: Host,
  tasks: Task[],
  options: ReadingOptions,
): Promise<AcceptedWork[]> {
  const { repo, targets } = project.config;
  const [isTarget, isOwn] = [pathMatcher(targets), folderMatcher(concealedPaths(project))];
  const read = async (commit: string, parent: string, prompt: string) => {
    options.signal.throwIfAborted();
    const texts = await changedBetween(host, repo, [parent, commit], (path) => !isTarget(path) && !isOwn(path));
    return texts && attemptOf(texts, { prompt });
  };
  const works: AcceptedWork[] = [];
  const others: Task[] = [];
  const solved = tasks
    // A model wrote a generated task's solution without reading the house rules, and nobody accepted it.
    .filter(({ provenance }) => provenance?.source !== GENERATED)
    .filter(({ solution }) => solution?.files.length || solution?.patch || solution?.run);
  for (const task of solved.length > 0 ? selectTasks(solved, { count: MOST_TASKS, expensive: true }) : []) {
    const commit = task.provenance?.commit;
    // A shallow clone may lack the commit.
    const attempt =
      commit && task.commit?.repo === repo && (await read(commit, task.commit.ref, task.prompt).catch(() => undefined));
    if (attempt) works.push({ id: task.id, task, commit, attempt });
    else others.push(task);
  }
  if (others.length > 0) works.push(...(await laidOut(project, host, others, options)));

  const mined = new Set(tasks.map(({ provenance }) => provenance?.commit));
  const listing = ["rev-list", "--first-parent", "--parents", `--max-count=${10 * LEAST_WORKS}`, "HEAD", "--"];
  // A plain folder has no history.
  for (const line of String(await git(host, repo, listing).catch(() => "")).split("\n")) {
    const [commit = "", parent] = line.split(" ");
    if (works.length >= LEAST_WORKS) break;
    const attempt = parent && !mined.has(commit) && (await read(commit, parent, ""));
    if (attempt && attempt.changes.length > 0) works.push({ id: commit.slice(0, 10), commit, attempt });
  }
  return works;
}

async function laidOut(project: Project, host: Host, tasks: Task[], options: ReadingOptions): Promise<AcceptedWork[]> {
  const bare = tasks.map((task) => {
    const { setup: _setup, afterSetup: _after, setupInputs: _inputs, ...environment } = task.environment;
    return task.solution?.run ? task : { ...task, environment };
  });
  const pinned = await pinTasks(bare, host);
  const works = await withRehearser(project, host, options, (rehearser) =>
    Promise.all(
      bare.map(async (task, at) => {
        try {
          const texts = await rehearser.inspect(pinned[at] as PinnedTask, task, options.signal, textsOf);
          const attempt = await attemptOf(texts, { prompt: task.prompt, answer: task.solution?.answer });
          return { id: task.id, task: tasks[at], attempt };
        } catch (error) {
          if (!(error instanceof SolutionFailed || error instanceof FaultError)) throw error;
          options.say(`Leaving out ${task.id}. ${error.message}`);
          return [];
        }
      }),
    ),
  );
  return works.flat();
}

async function textsOf({ changes, read }: Attempt): Promise<ChangedTexts> {
  const texts: ChangedTexts = { before: {}, after: {} };
  for (const { path, status } of changes) {
    if (status !== "added") texts.before[path] = (await read(path, "start")) ?? "\0";
    if (status !== "deleted") texts.after[path] = (await read(path, "result")) ?? "";
  }
  return texts;
}

/** Gives nothing if too many files changed. What is not text, or too large to search, counts as changed and empty. */
export async function changedBetween(
  host: Pick<Host, "env">,
  repo: string,
  commits: [from: string, to: string],
  isWanted: (path: string) => boolean,
): Promise<ChangedTexts | undefined> {
  const args = ["diff-tree", "-r", "-z", "--no-renames", "--relative", "--end-of-options", ...commits, "--"];
  const files = [...String(await git(host, repo, args)).matchAll(/:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]+)\0/g)].filter(
    ([, oldMode, mode, , , path = ""]) => isWanted(path) && ![oldMode, mode].includes(GIT_MODE.submodule),
  );
  if (files.length > MOST_FILES) return undefined;
  const versions = files
    .flatMap(([, , , before = "", after = "", path = ""]) => [
      { state: "before" as const, path, id: before },
      { state: "after" as const, path, id: after },
    ])
    .filter(({ id }) => !/^0+$/.test(id));
  const blobs = await git(
    host,
    repo,
    ["cat-file", "--batch", "--buffer"],
    versions.map(({ id }) => `${id}\n`).join(""),
  );
  const texts: ChangedTexts = { before: {}, after: {} };
  let at = 0;
  for (const { state, path } of versions) {
    const start = blobs.indexOf("\n", at) + 1;
    const bytes = blobs.subarray(start, start + Number(blobs.toString("latin1", at, start).split(" ")[2]));
    const isText = bytes.length <= MOST_FILE_BYTES && isUtf8(bytes) && !bytes.includes(0);
    texts[state][path] = isText ? bytes.toString() : state === "before" ? "\0" : "";
    at = start + bytes.length + 1;
  }
  return texts;
}
