import { UserError } from "../domain/errors.ts";
import { plural, some } from "../domain/words.ts";
import type { BenchArm, BenchResult, Block, Measurement } from "./result.ts";

/** One arm of a stored result. */
export interface Side {
  result: BenchResult;
  arm: BenchArm;
}

/** Pairs the n-th trial of each shared task on one side with the n-th on the other. */
export function joined(before: Side, after: Side): Measurement {
  const known = new Set(before.result.tasks.map(({ id }) => id));
  const tasks = after.result.tasks.filter(({ id }) => known.has(id));
  const [first, second] = [nameOf(before), nameOf(after)];
  if (tasks.length === 0) {
    throw new UserError({
      code: "not-comparable",
      message: "These results have no task in common.",
      hint: "Name two benches of the same tasks, or two arms of one.",
    });
  }
  const names = [first, first === second ? `${second} (2)` : second] as const;
  const [earlier, later] = [trialsByTask(before), trialsByTask(after)];
  const blocks = tasks.flatMap(({ id: task }) =>
    (earlier.get(task) ?? []).flatMap((one, at): Block[] => {
      const other = later.get(task)?.[at];
      return other ? [{ task, run: at + 1, trials: { [names[0]]: one, [names[1]]: other } }] : [];
    }),
  );
  const trials = [before, after].flatMap(({ result, arm }, side) =>
    result.trials.filter((trial) => trial.arm === arm.name).map((trial) => ({ ...trial, arm: names[side] as string })),
  );
  // A stored diff leads from that bench's own baseline, which is neither of these.
  const arms: BenchArm[] = [
    { ...before.arm, name: names[0], role: "baseline", diff: undefined },
    { ...after.arm, name: names[1], role: "candidate", diff: undefined },
  ];
  return { arms, tasks, blocks, trials, runs: Math.min(before.result.runs, after.result.runs) };
}

/** The ways, other than their targets, in which two sides differ. */
export function mismatchesOf(before: Side, after: Side): string[] {
  const tasksOf = ({ result }: Side) => new Map(result.tasks.map((task) => [task.id, task]));
  const [earlier, later] = [tasksOf(before), tasksOf(after)];
  const unshared = [...earlier.keys(), ...later.keys()].filter((id) => earlier.has(id) !== later.has(id));
  const changed = [...later.values()].flatMap(({ id, digest, bindings }) => {
    const old = earlier.get(id);
    if (!old || old.digest === digest) return [];
    return [
      `${id} (${Object.keys(bindings)
        .filter((part) => bindings[part] !== old.bindings[part])
        .join(", ")})`,
    ];
  });
  const differing = (what: string, of: (side: Side) => string): string[] =>
    of(before) === of(after) ? [] : [`The ${what} differ: ${of(before)} and ${of(after)}.`];
  return [
    ...(unshared.length > 0
      ? [`The corpora differ: only one side has ${plural(unshared.length, "task")} (${some(unshared)}).`]
      : []),
    ...(changed.length > 0 ? [`The fixtures differ: ${some(changed)}.`] : []),
    ...differing("models", ({ arm }) => arm.agent.models.join(" + ")),
    ...differing("agents", ({ arm }) => arm.agent.kind),
    ...differing("judges", ({ result }) => result.judge ?? "none"),
    ...(before.result.decision === "unmeasured" || after.result.decision === "unmeasured"
      ? ["One of them is unmeasured: its control differed from its baseline."]
      : []),
  ];
}

const nameOf = ({ result, arm }: Side): string => `${result.id}:${arm.name}`;

function trialsByTask({ result, arm }: Side): Map<string, string[]> {
  const byTask = new Map<string, string[]>(result.tasks.map(({ id }) => [id, []]));
  for (const { task, trials } of result.blocks) byTask.get(task)?.push(trials[arm.name] as string);
  return byTask;
}
