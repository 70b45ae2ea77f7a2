import { parseDocument } from "yaml";
import { LEAST_HELD_OUT } from "../corpus/select.ts";
import type { Split, Task } from "../domain/task.ts";
import { readText } from "../store/documents.ts";
import { replaceFile } from "../store/durable.ts";
import type { Commit } from "./history.ts";

export const MINED = "git";

/** A mined task and its age: its commit's place on the main line, counted from the newest. */
export interface Dated {
  task: Task;
  age: number;
}

/** The mined ones of `tasks`, oldest first. One whose commit was rebased away is placed by its date. */
export function minedTasks(tasks: readonly Task[], mainLine: readonly Commit[]): Dated[] {
  const ages = new Map(mainLine.map(({ id }, age) => [id, age]));
  const ageAt = (date = ""): number =>
    mainLine.filter((commit) => Date.parse(commit.date) > Date.parse(date)).length - 0.5;
  return tasks
    .filter(({ provenance }) => provenance?.source === MINED)
    .map((task) => ({ task, age: ages.get(task.provenance?.commit ?? "") ?? ageAt(task.provenance?.date) }))
    .sort((a, b) => b.age - a.age);
}

/** A train task's start state holds the answer to every older task, so nothing older can be held out. */
export const splitAt = (age: number, mined: readonly Dated[]): Split =>
  mined.some((other) => other.task.split === "train" && other.age < age) ? "train" : "holdout";

/**
 * Moves the oldest held-out tasks to train until a third are there, and gives them. It goes oldest first, so that
 * every train commit precedes every held-out one even if it is cut short.
 */
export async function retireOldest(mined: readonly Dated[]): Promise<Task[]> {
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
