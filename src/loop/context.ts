import { loadCorpus } from "../corpus/load.ts";
import { pinTasks } from "../corpus/pin.ts";
import { selectTasks, splitForLoop, tasksInScope } from "../corpus/select.ts";
import { shownTwins } from "../corpus/twins.ts";
import { UserError } from "../domain/errors.ts";
import type { Host, Project } from "../domain/project.ts";
import { confinedIncumbent } from "../domain/skill-scope.ts";
import type { PinnedTask, Task } from "../domain/task.ts";
import { some } from "../domain/words.ts";
import type { CurrentSetup } from "../promotion/bindings.ts";
import { type Lineage, readLineage } from "../promotion/lineage.ts";
import type { TrialServices } from "../runner/services.ts";
import { openTaskUse } from "../store/task-use.ts";

/** What a run reads at its start. It reads `promotions` again as it goes, since people decide meanwhile. */
export interface RunInputs extends Lineage {
  corpus: Task[];
  train: PinnedTask[];
  holdout: PinnedTask[];
  taskUse: Awaited<ReturnType<typeof openTaskUse>>;
}

/** What the generations of a run share. */
export interface RunContext extends RunInputs {
  services: TrialServices;
  current: CurrentSetup;
}

export async function readRunInputs(
  project: Project,
  host: Host,
  { needsTrain, expensive }: { needsTrain: boolean; expensive?: boolean },
): Promise<RunInputs> {
  const [lineage, corpus, taskUse] = await Promise.all([
    readLineage(project, host),
    loadCorpus(project),
    openTaskUse(project.home, project.config.gate),
  ]);
  const { train, holdout } = splitForLoop(selectTasks(tasksInScope(corpus, project.only), { expensive }), {
    needsTrain,
  });
  const pinned = await pinTasks([...train, ...holdout], host);
  const tasks = { train: pinned.slice(0, train.length), holdout: pinned.slice(train.length) };
  const twins = shownTwins(tasks.holdout, taskUse.known());
  const seen = tasks.holdout.flatMap((task) => {
    const twin = twins.get(task);
    return taskUse.wasTrainedOn(task) ? task.id : twin ? `${task.id} (as ${twin.id})` : [];
  });
  if (seen.length > 0) {
    throw new UserError({
      code: "trained-task-held-out",
      message: `A proposer has already been shown ${some(seen)}. A task that it has seen cannot be held out to judge its edits.`,
      hint: "Set `split: train` in each such task.",
    });
  }
  return { ...lineage, tree: confinedIncumbent(lineage.tree, project.only), ...tasks, corpus, taskUse };
}

/** Takes in what people have applied, dismissed or reverted since the run last looked. */
export async function readDecisions(loop: RunContext): Promise<void> {
  const { history, promotions } = await readLineage(loop.project, loop.services.host);
  Object.assign(loop, { history, promotions });
}
