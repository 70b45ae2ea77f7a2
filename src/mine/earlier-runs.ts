import { join } from "node:path";
import { parseDocument } from "yaml";
import { z } from "zod";
import { LEAST_HELD_OUT } from "../corpus/select.ts";
import type { Split, Task } from "../domain/task.ts";
import { readStored, readText } from "../store/documents.ts";
import { replaceFile } from "../store/durable.ts";
import type { Reason } from "./dropped.ts";
import type { MainLineCommit } from "./history.ts";

const judgedSchema = z.object({
  schemaVersion: z.literal(1),
  /** A digest of the options under which commits were dropped. */
  options: z.string(),
  /** By commit: "kept", or why it was dropped. */
  commits: z.record(z.string(), z.string()),
  /** The tags of the house rules that mining has written to evolve.yaml. */
  rules: z.array(z.string()).default([]),
});

/** These may be the fault of the network or the model at the time, so they are not stored. */
const TRANSIENT: string[] = ["setup-failed", "no-prompt"] satisfies Reason[];

/**
 * The commits that earlier runs have judged. One that was kept stays known when its task is deleted, so that the task
 * does not come back, and so does a house rule. One that was dropped gets another chance under other options, or with `retry`.
 */
export async function openJudged(corpus: string, options: string, retry: boolean) {
  const file = join(corpus, ".mined.json");
  const stored = await readStored(file, judgedSchema);
  const holds = !retry && stored?.options === options;
  const commits = new Map(Object.entries(stored?.commits ?? {}).filter(([, outcome]) => holds || outcome === "kept"));
  const rules = new Set(stored?.rules);
  function save(): Promise<void> {
    const lasting = Object.fromEntries([...commits].filter(([, outcome]) => !TRANSIENT.includes(outcome)));
    const saved = { schemaVersion: 1, options, commits: lasting, rules: [...rules] };
    return replaceFile(file, `${JSON.stringify(saved, null, 1)}\n`);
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
  for (const { file } of retiring) {
    // People edit mined tasks, and their edits and comments stay.
    const document = parseDocument(await readText(file));
    document.set("split", "train");
    await replaceFile(file, document.toString({ lineWidth: 0 }));
  }
  return retiring;
}
