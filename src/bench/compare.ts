import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { CommandOutput } from "../cli/perform.ts";
import { UserError } from "../domain/errors.ts";
import type { Host, Project } from "../domain/project.ts";
import { plural, some } from "../domain/words.ts";
import { benchFiles, newBenchId } from "../store/benches.ts";
import { protectEvidence } from "../store/layout.ts";
import { analyse } from "./analyse.ts";
import { type JudgeOptions, settingsOf } from "./measure.ts";
import { publish, storedBenchesHint } from "./output.ts";
import { type BenchArm, type BenchResult, type Measurement, readBench, type WholeBlock } from "./result.ts";

/** Compares an arm of one stored bench with an arm of another, the first as the baseline. It runs no trial. */
export async function compare(
  project: Project,
  host: Host,
  names: [string, string],
  options: JudgeOptions & { force?: boolean },
): Promise<CommandOutput> {
  const { home } = project;
  const settings = settingsOf(project, options);
  const before = await readArm(names[0], home, options.cwd);
  const after = await readArm(names[1], home, options.cwd);
  const mismatches = mismatchesOf(before, after);
  if (mismatches.length > 0 && !options.force) {
    throw new UserError({
      code: "not-comparable",
      message: `These results do not measure the same thing. ${mismatches.join(" ")}`,
      hint: "Run both arms in one `evolve bench`, or pass --force to compare the tasks that they share.",
    });
  }
  const measurement = joined(before, after);
  const apart = "These arms did not run side by side, so whatever else changed in between counts as their difference.";
  const partial = new Set(
    [before, after].flatMap(({ result: { id, stopped } }) =>
      stopped ? `Bench ${id} was cut short, so this is only a part of its trials.` : [],
    ),
  );
  await protectEvidence(home);
  const origin = {
    id: await newBenchId(home),
    kind: "compare" as const,
    createdAt: new Date().toISOString(),
    simulated: before.result.simulated || after.result.simulated,
    warnings: [...mismatches, ...(before.result.createdAt === after.result.createdAt ? [] : [apart]), ...partial],
    judge: after.result.judge,
  };
  return publish({ ...analyse(origin, measurement, settings), spent: { trials: 0, usd: 0 } }, home, host, options);
}

/** `name` is a bench's id, folder or result.json, and optionally `:arm`. */
async function readArm(name: string, home: string, cwd: string): Promise<StoredArm> {
  const [, place = name, armName] = existsSync(resolve(cwd, name)) ? [] : (/^(.+?):(.+)$/.exec(name) ?? []);
  const path = resolve(cwd, place);
  const byPath = existsSync(`${path}/`) ? join(path, "result.json") : path;
  const result = await readBench(/^\d+$/.test(place) ? benchFiles(home, place.padStart(4, "0")).result : byPath);
  if (!result) {
    const message = `"${place}" is no finished bench, and no result.json.`;
    throw new UserError({ code: "no-bench", message, hint: await storedBenchesHint(home) });
  }
  const { arms } = result;
  const [arm, other] = arms.filter((one) => (armName === undefined ? one.role === "candidate" : one.name === armName));
  if (arm && !other) return { result, arm };
  throw new UserError({
    code: "unknown-arm",
    message: `Bench ${result.id} has ${armName === undefined ? "several candidates" : `no arm "${armName}"`}.`,
    hint: `Name one as ${place}:<arm>. Its arms are: ${arms.map((one) => one.name).join(", ")}.`,
  });
}

/** One arm of a stored result. */
interface StoredArm {
  result: BenchResult;
  arm: BenchArm;
}

/** Pairs the n-th trial of each shared task on one side with the n-th on the other. */
export function joined(before: StoredArm, after: StoredArm): Measurement {
  const known = new Set(before.result.tasks.map(({ id }) => id));
  const tasks = after.result.tasks.filter(({ id }) => known.has(id));
  if (tasks.length === 0) {
    throw new UserError({
      code: "not-comparable",
      message: "These results have no task in common.",
      hint: "Name two benches of the same tasks, or two arms of one.",
    });
  }
  const [first = "", second = ""] = [before, after].map(({ result, arm }) => `${result.id}:${arm.name}`);
  const names = [first, first === second ? `${second} (2)` : second] as const;
  const [earlier, later] = [trialsByTask(before), trialsByTask(after)];
  const blocks = tasks.flatMap(({ id: task }) =>
    (earlier.get(task) ?? []).flatMap((one, at): WholeBlock[] => {
      const other = later.get(task)?.[at];
      return other ? [{ task, run: at + 1, trials: { [names[0]]: one, [names[1]]: other } }] : [];
    }),
  );
  const trials = [before, after].flatMap(({ result, arm }, side) =>
    result.trials.filter((trial) => trial.arm === arm.name).map((trial) => ({ ...trial, arm: names[side] as string })),
  );
  // A stored diff leads from that bench's own baseline, which is neither of these.
  const arms = [before, after].map(
    ({ result, arm }, side): BenchArm => ({
      ...arm,
      name: names[side] as string,
      role: side === 0 ? "baseline" : "candidate",
      diff: undefined,
      checkout: arm.checkout ?? result.checkout,
    }),
  );
  return { arms, tasks, blocks, trials, runs: Math.min(before.result.runs, after.result.runs) };
}

/** The ways, other than their targets, in which two sides differ. */
function mismatchesOf(before: StoredArm, after: StoredArm): string[] {
  const tasksOf = ({ result }: StoredArm) => new Map(result.tasks.map((task) => [task.id, task]));
  const [earlier, later] = [tasksOf(before), tasksOf(after)];
  const unshared = [...earlier.keys(), ...later.keys()].filter((id) => earlier.has(id) !== later.has(id));
  const changed = [...later.values()].flatMap(({ id, digest, bindings }) => {
    const old = earlier.get(id);
    const parts = Object.keys(bindings).filter((part) => bindings[part] !== old?.bindings[part]);
    return old && old.digest !== digest ? `${id} (${parts.join(", ")})` : [];
  });
  const differing = (what: string, of: (side: StoredArm) => string): string[] =>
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

function trialsByTask({ result, arm }: StoredArm): Map<string, string[]> {
  const byTask = new Map<string, string[]>(result.tasks.map(({ id }) => [id, []]));
  for (const { task, trials } of result.blocks) byTask.get(task)?.push(trials[arm.name] as string);
  return byTask;
}
