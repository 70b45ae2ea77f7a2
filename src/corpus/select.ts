import { listOf } from "../domain/check-kinds.ts";
import { UserError } from "../domain/errors.ts";
import { suggestion } from "../domain/parse.ts";
import { seedFrom } from "../domain/random.ts";
import type { SkillScope } from "../domain/skill-scope.ts";
import { pathMatcher } from "../domain/targets.ts";
import type { Split, Task } from "../domain/task.ts";

type Selectable = Pick<Task, "id" | "tags" | "split" | "expensive">;

/** A task must meet every part that is given, and any one value of a part. */
export interface TaskFilter {
  /** Ids, or globs of ids. */
  ids?: string[];
  tags?: string[];
  splits?: Split[];
  count?: number;
  /** Takes expensive tasks too. Naming one by its exact id also asks for it. */
  expensive?: boolean;
}

export const LEAST_HELD_OUT = 6;

/** Keeps the corpus's order. Refuses a filter that names nothing, since a typing slip would else pass unseen. */
export function selectTasks<T extends Selectable>(tasks: readonly T[], filter: TaskFilter = {}): T[] {
  const { ids = [], tags = [], splits = [], count, expensive = false } = filter;
  const idTests = ids.map((pattern) => idTest(pattern, tasks));
  const knownTags = [...new Set(tasks.flatMap((task) => task.tags))];
  for (const tag of tags) {
    if (!knownTags.includes(tag)) throw nothing(`No task has the tag "${tag}"${suggestion(tag, knownTags)}.`);
  }
  const matching = tasks.filter(
    (task) =>
      (ids.length === 0 || idTests.some((test) => test(task.id))) &&
      (tags.length === 0 || tags.some((tag) => task.tags.includes(tag))) &&
      (splits.length === 0 || splits.includes(task.split)),
  );
  if (matching.length === 0) throw nothing("No task meets all of the filters.");
  const affordable = matching.filter((task) => expensive || !task.expensive || ids.includes(task.id));
  if (affordable.length === 0)
    throw nothing("Every matching task is marked expensive.", "Pass --expensive to run them.");
  return count === undefined ? affordable : sample(affordable, count);
}

/** Under `--only`: the tasks that expect the skill, are tagged with its name, or check whether it loads. */
export function tasksInScope(tasks: Task[], scope?: SkillScope): Task[] {
  if (!scope) return tasks;
  const own = tasks.filter((task) => isTaskOf(scope.skill, task));
  if (own.length > 0) return own;
  throw nothing(
    `No task is for the skill ${scope.skill}.`,
    `Run \`evolve corpus generate ${scope.skill}\`, or set \`skill: ${scope.skill}\` in its tasks.`,
  );
}

export const isTaskOf = (name: string, { skill, tags, checks }: Task): boolean =>
  skill === name ||
  tags.includes(name) ||
  checks.some((check) => "skill" in check && !check.rule && listOf(check.skill).includes(name));

/** Refuses a corpus on which the loop could not reach a verdict. */
export function splitForLoop<T extends Selectable>(
  tasks: readonly T[],
  { needsTrain }: { needsTrain: boolean },
): Record<Split, T[]> {
  const of = (split: Split): T[] => tasks.filter((task) => task.split === split);
  const splits = { train: of("train"), holdout: of("holdout"), sealed: of("sealed") };
  const leastTrain = needsTrain ? 1 : 0;
  if (splits.holdout.length >= LEAST_HELD_OUT && splits.train.length >= leastTrain) return splits;
  throw new UserError({
    code: "corpus-too-small",
    message:
      `The corpus is too small: it has ${splits.holdout.length} held-out and ${splits.train.length} train ` +
      `tasks, and the loop needs at least ${LEAST_HELD_OUT} held-out tasks${needsTrain ? " and 1 train task" : ""}.`,
    hint: remedy(splits, leastTrain),
  });
}

function remedy({ train, holdout }: Record<Split, Selectable[]>, leastTrain: number): string {
  const lacking = LEAST_HELD_OUT + leastTrain - train.length - holdout.length;
  const wanted = LEAST_HELD_OUT - holdout.length;
  const more =
    "`evolve corpus mine`, `generate` and `import` add tasks. Aim for 20 held-out ones, so that a verdict applies to other work too.";
  if (lacking > 0) {
    const additions = [
      wanted > 0 && `${wanted} with \`split: holdout\``,
      train.length < leastTrain && "1 with `split: train`",
    ];
    return `Add tasks: ${additions.filter(Boolean).join(" and ")}. ${more}`;
  }
  if (wanted <= 0) return `Set \`split: train\` in one task, such as ${holdout[0]?.id}. ${more}`;
  const movable = train.slice(-wanted).map((task) => task.id);
  return `Set \`split: holdout\` in ${wanted} of the train tasks that no proposer has seen (such as ${movable.join(", ")}), or add ${wanted}. ${more}`;
}

function idTest(pattern: string, tasks: readonly Selectable[]): (id: string) => boolean {
  const ids = tasks.map((task) => task.id);
  if (ids.includes(pattern)) return (id) => id === pattern;
  const matches = pattern === "" ? () => false : pathMatcher([pattern]);
  if (!ids.some((id) => matches(id))) throw nothing(`No task has the id "${pattern}"${suggestion(pattern, ids)}.`);
  return matches;
}

/** The same tasks every time, and spread over the corpus, where the first few would share a topic or an age. */
function sample<T extends Selectable>(tasks: T[], count: number): T[] {
  const ranked = tasks.map((task) => ({ task, rank: seedFrom(`sample ${task.id}`) })).sort((a, b) => a.rank - b.rank);
  const chosen = new Set(ranked.slice(0, count).map(({ task }) => task));
  return tasks.filter((task) => chosen.has(task));
}

const nothing = (message: string, hint = "Check the filters against the corpus."): UserError =>
  new UserError({ code: "no-tasks", message, hint });
