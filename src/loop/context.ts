import { loadCorpus } from "../corpus/load.ts";
import { pinTasks } from "../corpus/pin.ts";
import { selectTasks, splitForLoop } from "../corpus/select.ts";
import { type Digest, digestOfJson } from "../domain/digest.ts";
import { UserError } from "../domain/errors.ts";
import type { Host } from "../domain/host.ts";
import type { Incumbent } from "../domain/incumbent.ts";
import type { Project } from "../domain/project.ts";
import type { PinnedTask, Task } from "../domain/task.ts";
import { some } from "../domain/words.ts";
import type { Present } from "../promotion/bindings.ts";
import { readIncumbent } from "../store/incumbent.ts";
import { openTaskUse } from "../store/task-use.ts";
import type { Rig } from "../trial/rig.ts";
import { type History, readHistory } from "./lineage.ts";

/** What a run reads once, at its start. */
export interface Ground {
  /** The working tree's targets. */
  tree: Incumbent;
  treeDigest: Digest;
  corpus: Task[];
  train: PinnedTask[];
  holdout: PinnedTask[];
  history: History;
  taskUse: Awaited<ReturnType<typeof openTaskUse>>;
}

/** What the generations of a run share. */
export interface Loop extends Ground {
  rig: Rig;
  present: Present;
}

export async function readGround(
  project: Project,
  host: Host,
  { needsTrain, expensive }: { needsTrain: boolean; expensive?: boolean },
): Promise<Ground> {
  const [tree, corpus, history, taskUse] = await Promise.all([
    readIncumbent(project),
    loadCorpus(project),
    readHistory(project.home),
    openTaskUse(project.home),
  ]);
  const { train, holdout } = splitForLoop(selectTasks(corpus, { expensive }), { needsTrain });
  const seen = holdout.filter(taskUse.wasTrainedOn).map(({ id }) => id);
  if (seen.length > 0) {
    throw new UserError({
      code: "trained-task-held-out",
      message: `A proposer has already been shown ${some(seen)}, which can therefore not be held out.`,
      hint: "Set `split: train` there again. A held-out task may retire to train, but never the reverse.",
    });
  }
  const pinned = await pinTasks([...train, ...holdout], host);
  return {
    tree,
    treeDigest: digestOfJson(tree.targets),
    corpus,
    train: pinned.slice(0, train.length),
    holdout: pinned.slice(train.length),
    history,
    taskUse,
  };
}
