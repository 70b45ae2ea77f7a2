import { existsSync } from "node:fs";
import { join } from "node:path";
import { parseDocument } from "yaml";
import { z } from "zod";
import { LEAST_HELD_OUT } from "../corpus/select.ts";
import type { Split, Task } from "../domain/task.ts";
import { readJson, readText } from "../store/documents.ts";
import { replaceFile } from "../store/durable.ts";
import type { Reason } from "./dropped.ts";
import type { MainLineCommit } from "./history.ts";

/** The options of `corpus mine` that a scheduled run uses again. */
const settingsSchema = z.object({
  ref: z.string(),
  commits: z.int().positive(),
  command: z.string().optional(),
  setup: z.string().optional(),
  tests: z.array(z.string()).optional(),
  maxLines: z.int().positive(),
  runs: z.int().positive(),
  timeout: z.number().positive(),
});

export const judgedSchema = z.object({
  schemaVersion: z.literal(1),
  /** A digest of the options under which commits were dropped. */
  options: z.string(),
  /** By commit: "kept", or why it was dropped. */
  commits: z.record(z.string(), z.string()),
  /** The tags of the house rules that mining has written to evolve.yaml. */
  rules: z.array(z.string()).default([]),
  settings: settingsSchema.optional(),
  /** A person sets it to false to keep scheduled runs from mining. */
  scheduled: z.boolean().optional(),
});
type JudgedCommits = z.infer<typeof judgedSchema>;

const JUDGED_FILE = ".mined.json";

export const readJudged = async (corpus: string): Promise<JudgedCommits | undefined> =>
  existsSync(join(corpus, JUDGED_FILE)) ? readJson(join(corpus, JUDGED_FILE), judgedSchema) : undefined;

export const writeJudged = (corpus: string, judged: JudgedCommits): Promise<void> =>
  replaceFile(join(corpus, JUDGED_FILE), `${JSON.stringify(judged, null, 1)}\n`);

/** These may be the fault of the network or the model at the time, so they are not stored. */
const TRANSIENT: string[] = ["setup-failed", "no-prompt"] satisfies Reason[];

/**
 * The commits that earlier runs have judged. One that was kept stays known when its task is deleted, so that the task
 * does not come back, and so does a house rule. One that was dropped gets another chance under other options, or with `retry`.
 */
export async function openJudged(
  corpus: string,
  options: string,
  given: z.infer<typeof settingsSchema> & { retry?: boolean },
) {
  const stored = await readJudged(corpus);
  const holds = !given.retry && stored?.options === options;
  const commits = new Map(Object.entries(stored?.commits ?? {}).filter(([, outcome]) => holds || outcome === "kept"));
  const rules = new Set(stored?.rules);
  function save(): Promise<void> {
    const lasting = Object.fromEntries([...commits].filter(([, outcome]) => !TRANSIENT.includes(outcome)));
    const settings = settingsSchema.parse(given);
    return writeJudged(corpus, {
      schemaVersion: 1,
      options,
      commits: lasting,
      rules: [...rules],
      settings,
      scheduled: stored?.scheduled,
    });
  }
  return { commits, rules, save };
}

export const MINED = "git";

/** A mined task and its age: its commit's place on the main line, counted from the newest. */
interface DatedTask {
  task: Task;
  age: number;
}

/** The mined ones of `tasks`, oldest first. One whose commit was rebased away is placed by its date. */
export function minedTasks(tasks: readonly Task[], mainLine: readonly MainLineCommit[]): DatedTask[] {
  const ages = new Map(mainLine.map(({ id, age }) => [id, age]));
  const ageAt = (date = ""): number =>
    mainLine.filter((commit) => Date.parse(commit.date) > Date.parse(date)).length - 0.5;
  return tasks
    .filter(({ provenance }) => provenance?.source === MINED)
    .map((task) => ({ task, age: ages.get(task.provenance?.commit ?? "") ?? ageAt(task.provenance?.date) }))
    .sort((a, b) => b.age - a.age);
}

/**
 * The age under which a commit is later than every mined task that a proposer may have seen: those for training, and
 * those that have since been deleted. Where there is none, it is that of the oldest mined task.
 */
export function ageOfLastSeen(
  mined: readonly DatedTask[],
  judged: Map<string, string>,
  mainLine: readonly MainLineCommit[],
): number {
  const present = new Set(mined.map(({ task }) => task.provenance?.commit));
  const deleted = mainLine.filter(({ id }) => judged.get(id) === "kept" && !present.has(id));
  const ages = [...deleted, ...mined.filter(({ task }, at) => at === 0 || task.split === "train")].map(
    ({ age }) => age,
  );
  return ages.length > 0 ? Math.min(...ages) : 0;
}

/** A train task's start state holds the answer to every older task, so nothing older can be held out. */
export const splitAt = (age: number, mined: readonly DatedTask[]): Split =>
  mined.some((other) => other.task.split === "train" && other.age < age) ? "train" : "holdout";

/**
 * Moves the oldest held-out tasks to train until a third are there, and gives them. It goes oldest first, so that
 * every train commit precedes every held-out one even if it is cut short.
 */
export async function retireOldest(mined: readonly DatedTask[]): Promise<Task[]> {
  const open = mined.map(({ task }) => task).filter(({ split }) => split !== "sealed");
  const spare = open.length > LEAST_HELD_OUT ? open.length - LEAST_HELD_OUT : open.length;
  const boundary = Math.max(
    Math.min(Math.round(open.length / 3), spare),
    open.findLastIndex(({ split }) => split === "train") + 1,
  );
  const retiring = open.slice(0, boundary).filter(({ split }) => split === "holdout");
  await retire(retiring);
  return retiring;
}

export async function retire(tasks: readonly Task[]): Promise<void> {
  for (const { file } of tasks) {
    // People edit mined tasks, and their edits and comments stay.
    const document = parseDocument(await readText(file));
    document.set("split", "train");
    await replaceFile(file, document.toString({ lineWidth: 0 }));
  }
}
