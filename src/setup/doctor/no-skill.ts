import { readFile } from "node:fs/promises";
import { posix } from "node:path";
import { agentPaths } from "../../agents/layout.ts";
import { pinTasks } from "../../corpus/pin.ts";
import { pathMatcher, type Targets } from "../../domain/targets.ts";
import type { PinnedTask } from "../../domain/task.ts";
import { plural, some } from "../../domain/words.ts";
import { isTelling, watchExposure } from "../../gateway/exposure.ts";
import { type Checkup, checkBareRequest, fail, isProblem, NO_MODEL, ok, skip, warn } from "../../loop/checkups.ts";
import { concealedPaths } from "../../store/layout.ts";
import type { SandboxedProject } from "../../trial/sandboxed.ts";
import { sourceFiles } from "../../workspace/start/start-state.ts";
import { leavesOf } from "../../workspace/tree.ts";
import { Workspaces } from "../../workspace/workspaces.ts";
import type { ProjectParts } from "./parts.ts";

const MOST_START_STATES = 100;
const MOST_BYTES = 2 ** 20;

/** A file of a start state that holds a target's text. */
interface TargetCopy {
  /** The file, the target and a task that starts with it. */
  words: string;
  /** It lies where the agent looks by itself. */
  isRead: boolean;
}

/** One real request shows every way in, but for one task. The other tasks' start states are searched. */
export async function checkNoSkillArm(parts: ProjectParts): Promise<Checkup> {
  const { signal } = parts.options;
  const sandboxed = await parts.workingSandbox();
  const { targets } = await parts.readableTree();
  const states = await startStatesOf(parts);
  const copies = await copiesIn(sandboxed, states, targets, signal);
  const listed = (found: TargetCopy[]): string =>
    some(
      found.map(({ words }) => words),
      3,
    );
  const fix = "Add each copy to `targets`, which takes it out of every start state.";
  const read = copies.filter(({ isRead }) => isRead);
  if (read.length > 0) return fail(`Without the targets, the agent still reads ${listed(read)}.`, fix);

  const { run } = await parts.workingAgent();
  const bare = run.exposure ? await checkBareRequest(sandboxed, targets, await parts.sample(), signal) : skip(NO_MODEL);
  const where = copies.length > 0 ? ` The agent can open ${listed(copies)}.` : "";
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

async function copiesIn(
  sandboxed: SandboxedProject,
  tasks: PinnedTask[],
  targets: Targets,
  signal: AbortSignal,
): Promise<TargetCopy[]> {
  const { project, host, sandbox } = sandboxed;
  const isRead = pathMatcher(agentPaths(project.config.agent));
  const names = new Set(Object.keys(targets).map((path) => posix.basename(path)));
  const sizes = new Set(Object.values(targets).map((text) => Buffer.byteLength(text)));
  const place = { targetGlobs: project.config.targets, conceal: concealedPaths(project) };
  const copies = new Map<string, TargetCopy>();
  const searched = new Set<string>();
  const workspaces = new Workspaces(host, sandbox, 1);
  const search = async (task: PinnedTask): Promise<void> => {
    const files = await workspaces.withBuilder({ ...place, task }, signal, sourceFiles);
    for (const [path, leaf] of await leavesOf(files)) {
      if (leaf.kind !== "file" || leaf.size > MOST_BYTES || copies.has(path)) continue;
      const suspect = isRead(path) || names.has(posix.basename(path)) || sizes.has(leaf.size);
      if (!suspect || searched.has(path + leaf.source)) continue;
      searched.add(path + leaf.source);
      const target = targetIn(await readFile(leaf.source, "utf8"), targets);
      if (target) copies.set(path, { words: `${path} (a copy of ${target}, in ${task.id})`, isRead: isRead(path) });
    }
  };
  // The corpus's own check reports a task that cannot start.
  for (const task of tasks) await search(task).catch((err: unknown) => host.log.debug({ err }, "no start state"));
  await workspaces.close();
  return [...copies.values()];
}

function targetIn(text: string, targets: Targets): string | undefined {
  const watch = watchExposure(targets);
  watch.read([text]);
  return Object.entries(watch.seen()).find(([path, part]) => isTelling(targets[path] ?? "", part))?.[0];
}
