import pLimit from "p-limit";
import { sum } from "simple-statistics";
import { filePinner, isSecret } from "../corpus/files.ts";
import { git } from "../corpus/git.ts";
import { digestOfJson } from "../domain/digest.ts";
import type { Host } from "../domain/project.ts";
import type { PinnedFile, PinnedTask, Task } from "../domain/task.ts";
import { hasStartState } from "../workspace/copy.ts";
import { solvedTexts, startTexts, startTextsOfEach, type TaskFiles, textsOf } from "./task-files.ts";

/** Decides what of a train task can be shown without giving away a held-out or sealed task. */
export interface HeldOut {
  /** The task as a proposer's copy of the repository, if it has a start state and that is safe. */
  copyOf(task: PinnedTask): Promise<PinnedTask | undefined>;
  judge(task: PinnedTask): Promise<Disclosure>;
}

/** The reasons are for the user: they may name a held-out task. */
export interface Disclosure {
  /** Without the hidden files that it shares with a task that is held out, or that withholds its feedback. */
  files: TaskFiles;
  whyNoStart?: string;
  /** Its solution and hidden tests are made from its start state, so they go with that. */
  whyNoReference?: string;
}

/** A held-out or sealed task. */
interface GuardedTask extends TaskFiles {
  /** The lines that its solution brings, by path. */
  answer: Map<string, string[]>;
  /** The hidden and solved files that its own agent does not start with. */
  secrets: PinnedFile[];
}

export async function readHeldOut(host: Host, corpus: Task[]): Promise<HeldOut> {
  const pin = filePinner();
  const filesOf = (task: Task): TaskFiles => ({
    task,
    workspace: pin(task.workspace, task.file),
    hidden: pin(task.hidden, task.file),
    solution: pin(task.solution?.files ?? [], task.file),
  });
  const others = corpus.filter(({ split }) => split !== "train");
  const solutions = await pLimit(4).map(others.map(filesOf), async (files) => {
    const solved = await solvedTexts(files);
    return { files, solved, paths: [...solved.keys()] };
  });
  const starts = await startTextsOfEach(host, solutions);
  const guarded = solutions.map(({ files, solved }, at) => guard(files, solved, starts[at]));
  const secrets = [...new Map(guarded.flatMap((one) => one.secrets).map((file) => [keyOf(file), file])).values()];
  const quiet = corpus.filter(({ split, feedback }) => split === "train" && !feedback);
  const shared = new Set(
    [...secrets, ...quiet.flatMap(({ hidden, file }) => pin(hidden, file).filter(isSecret))].map(
      ({ digest }) => digest,
    ),
  );
  const paths = guarded.flatMap(({ answer }) => [...answer.keys()]);

  async function judge({ id, commit }: PinnedTask): Promise<Disclosure> {
    const task = corpus.find((one) => one.id === id) as Task;
    // A branch may have moved since the task was pinned.
    const own = filesOf({ ...task, commit: commit && { repo: commit.repo, ref: commit.id } });
    const isShown = ({ digest }: PinnedFile) => !shared.has(digest);
    const files = { ...own, hidden: own.hidden.filter(isShown), solution: own.solution.filter(isShown) };
    const history = await historyOf(host, own.task, guarded);
    const start = await startTexts(host, own, paths);
    const unknown = guarded.find((other) => mayHoldUnseen(own, other, history.related.includes(other)));
    const whyNoStart =
      (history.isLater ? "it starts from a commit that is not in the past of every held-out task" : undefined) ??
      whoseAnswer("its start state", start, guarded) ??
      (unknown && `its start state differs from that of ${unknown.task.id} in ways that may give that task away`);
    const solved = new Map([...(await textsOf(files.hidden)), ...(await solvedTexts(files))]);
    return { files, whyNoStart, whyNoReference: whyNoStart ?? whoseAnswer("its solution", solved, guarded) };
  }

  return {
    judge,
    async copyOf(task) {
      if (!hasStartState(task) || (await judge(task)).whyNoStart) return undefined;
      // No start state holds its task's hidden files, so listing the others' there takes them out too.
      return { ...task, hidden: [...unseenOf(task), ...secrets] };
    },
  };
}

const keyOf = ({ path, digest }: PinnedFile): string => `${digest} ${path}`;

function unseenOf({ hidden, workspace }: Pick<TaskFiles, "hidden" | "workspace">): PinnedFile[] {
  const seen = new Set(workspace.map(({ digest }) => digest));
  return hidden.filter(({ digest }) => !seen.has(digest));
}

const linesOf = (text = ""): string[] => text.split("\n").map((line) => line.trim());

function guard(files: TaskFiles, solved: Map<string, string>, start?: Map<string, string>): GuardedTask {
  const answer = new Map<string, string[]>();
  for (const [path, text] of solved) {
    const known = new Set(["", ...linesOf(start?.get(path))]);
    const fresh = linesOf(text).filter((line) => !known.has(line));
    if (fresh.length > 0) answer.set(path, fresh);
  }
  const secrets = [...unseenOf(files), ...files.solution.filter(({ path }) => answer.has(path))].filter(isSecret);
  return { ...files, answer, secrets };
}

/** Texts hold an answer if they have most of its lines at the same paths, since later commits rewrite some. */
function whoseAnswer(what: string, texts: Map<string, string>, guarded: GuardedTask[]): string | undefined {
  const lines = new Map([...texts].map(([path, text]) => [path, new Set(linesOf(text))]));
  const found = guarded.find(({ answer }) => {
    const votes = [...answer].flatMap(([path, fresh]) =>
      fresh.map((line) => (lines.get(path)?.has(line) ? line.length : -line.length)),
    );
    return sum(votes) > 0;
  });
  return found && `${what} holds the solution of ${found.task.id}`;
}

/** The guarded tasks that start from this task's history, and whether any starts before it or on another branch. */
async function historyOf(host: Host, { commit }: Task, guarded: GuardedTask[]) {
  const dated = guarded.filter(({ task }) => task.commit);
  if (!commit || dated.length === 0) return { related: [], isLater: false };
  const ask = async (args: string[], input?: string) => String(await git(host, commit.repo, args, input)).trim();
  // A second clone has the same ids. Any other name, such as HEAD, means something only in its own repository.
  const near = dated.filter(({ task }) => task.commit?.repo === commit.repo || isId(task.commit?.ref));
  const refs = near.map(({ task }) => `${task.commit?.ref}^{commit}\n`).join("");
  const ids = (await ask(["cat-file", "--batch-check=%(objectname)"], refs)).split("\n");
  const related = near.filter(({ task }, at) => task.commit?.repo === commit.repo || isId(ids[at]));
  const starts = new Set(related.map((one) => ids[near.indexOf(one)] ?? ""));
  // Git fails where a commit is missing or nothing is shared, and then nothing is known to be safe.
  const base = await ask(["merge-base", "--octopus", commit.ref, ...starts]).catch(() => undefined);
  return { related, isLater: base !== commit.ref };
}

const isId = (ref = ""): boolean => /^[0-9a-f]{7,64}$/.test(ref);

/**
 * Whether the other task's answer may lie where comparing lines cannot find it: it states no solution and is cut from
 * the same code, perhaps by breaking it, or this task's files come from an image or from `setup`.
 */
function mayHoldUnseen(own: TaskFiles, other: GuardedTask, sharesHistory: boolean): boolean {
  const { image, dockerfile, setup } = own.task.environment;
  const isOpaque = !own.task.commit && (image || dockerfile || (setup && own.workspace.length === 0));
  if (!isOpaque && other.answer.size > 0) return false;
  const theirs = new Set(other.workspace.map(keyOf));
  const sharesFiles = own.workspace.some((file) => isSecret(file) && theirs.has(keyOf(file)));
  return Boolean(isOpaque || sharesHistory || sharesFiles) && recipeOf(own) !== recipeOf(other);
}

function recipeOf({ task: { environment }, workspace }: TaskFiles): string {
  const { image, dockerfile, setup, afterSetup } = environment;
  return digestOfJson({ image, dockerfile, setup, afterSetup, files: workspace.map(keyOf) });
}
