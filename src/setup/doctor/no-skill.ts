import { readFile } from "node:fs/promises";
import { posix } from "node:path";
import { agentPaths } from "../../agents/layout.ts";
import { pinTasks } from "../../corpus/pin.ts";
import { pathMatcher, type Targets } from "../../domain/targets.ts";
import type { PinnedTask } from "../../domain/task.ts";
import { plural, some } from "../../domain/words.ts";
import { watchExposure } from "../../gateway/exposure.ts";
import {
  type Checkup,
  checkBareRequest,
  copiedTargets,
  fail,
  isProblem,
  NO_MODEL,
  ok,
  skip,
  warn,
} from "../../loop/checkups.ts";
import { Rehearser } from "../../trial/rehearse.ts";
import type { SandboxedProject } from "../../trial/sandboxed.ts";
import type { ProjectParts } from "./parts.ts";

const MOST_START_STATES = 100;
const MOST_BYTES = 2 ** 20;

/** One real request shows every way in, but for one task. The other tasks' start states are searched. */
export async function checkNoSkillArm(parts: ProjectParts): Promise<Checkup> {
  const { signal } = parts.options;
  const sandboxed = await parts.workingSandbox();
  const { targets } = await parts.readableTree();
  const states = await startStatesOf(parts);
  const isRead = pathMatcher(agentPaths(parts.project.config.agent));
  const copies = await copiesIn(sandboxed, states, targets, isRead, signal);
  const read = [...copies].flatMap(([path, words]) => (isRead(path) ? words : []));
  const fix = "Add each copy to `targets`, which takes it out of every start state.";
  if (read.length > 0) return fail(`Without the targets, the agent still reads ${some(read, 3)}.`, fix);

  const { run } = await parts.workingAgent();
  const bare = run.exposure ? await checkBareRequest(sandboxed, targets, await parts.sample(), signal) : skip(NO_MODEL);
  const where = copies.size > 0 ? ` The agent can open ${some([...copies.values()], 3)}.` : "";
  if (isProblem(bare)) return { ...bare, message: bare.message + where };
  if (where) return warn(`A start state holds a target's text.${where}`, fix);
  return ok(`${bare.message} A search of ${plural(states.length, "start state")} found no copy.`);
}

/** A task for each start state, spread over the corpus. */
async function startStatesOf({ tasks, sample, host }: ProjectParts): Promise<PinnedTask[]> {
  const pinned = await pinTasks(await tasks(), host).catch(() => []);
  const distinct = [...new Map(pinned.map((task) => [task.bindings.start, task])).values()];
  const step = Math.ceil(distinct.length / MOST_START_STATES);
  return distinct.length > 0 ? distinct.filter((_task, at) => at % step === 0) : [await sample()];
}

/** The files of start states that hold a target's text, by path. `isRead`: where the agent looks by itself. */
async function copiesIn(
  sandboxed: SandboxedProject,
  tasks: PinnedTask[],
  targets: Targets,
  isRead: (path: string) => boolean,
  signal: AbortSignal,
): Promise<Map<string, string>> {
  const names = new Set(Object.keys(targets).map((path) => posix.basename(path)));
  const sizes = new Set(Object.values(targets).map((text) => Buffer.byteLength(text)));
  const copies = new Map<string, string>();
  const searched = new Set<string>();
  const rehearser = new Rehearser(sandboxed);
  const search = async (task: PinnedTask): Promise<void> => {
    for (const [path, leaf] of await rehearser.startLeaves(task, signal)) {
      if (leaf.kind !== "file" || leaf.size > MOST_BYTES || copies.has(path)) continue;
      const suspect = isRead(path) || names.has(posix.basename(path)) || sizes.has(leaf.size);
      if (!suspect || searched.has(path + leaf.source)) continue;
      searched.add(path + leaf.source);
      const watch = watchExposure(targets);
      watch.read([await readFile(leaf.source, "utf8")]);
      const [target] = copiedTargets(targets, watch.seen());
      if (target) copies.set(path, `${path} (a copy of ${target}, in ${task.id})`);
    }
  };
  // The corpus's own check reports a task that cannot start.
  for (const task of tasks) await search(task).catch((err) => sandboxed.host.log.debug({ err }, "no start state"));
  await rehearser.close();
  return copies;
}
