import { readFile } from "node:fs/promises";
import { posix } from "node:path";
import { agentPaths } from "../../agents/layout.ts";
import { checkCorpus } from "../../commands/corpus/check.ts";
import { inspectCorpus } from "../../corpus/inspect.ts";
import { noCorpus, readTasks } from "../../corpus/load.ts";
import { namedPrograms, toolFor } from "../../corpus/named-programs.ts";
import { pinTasks } from "../../corpus/pin.ts";
import { skillsIn } from "../../domain/skills.ts";
import { pathMatcher, type Targets } from "../../domain/targets.ts";
import type { PinnedTask } from "../../domain/task.ts";
import { plural, some } from "../../domain/words.ts";
import { watchExposure } from "../../gateway/exposure.ts";
import {
  type Checkup,
  checkBareRequest,
  checkFindings,
  copiedTargets,
  fail,
  isProblem,
  NO_MODEL,
  ok,
  skip,
  warn,
} from "../../loop/checkups.ts";
import { readRunInputs } from "../../loop/context.ts";
import { detectTestRunner } from "../../mine/runners.ts";
import { judgeFor } from "../../runner/services.ts";
import { programsOnPath } from "../../sandbox/runtimes.ts";
import { availableTools, Rehearser, withRehearser } from "../../trial/rehearse.ts";
import type { SandboxedProject } from "../../trial/sandboxed.ts";
import type { ProjectParts } from "./parts.ts";

/** A real task's tests can take minutes. */
const MOST_TRIED = 20;
const MOST_SECONDS = 120;
const ENOUGH_HELD_OUT = 20;

export async function checkTasks({ project, host, options, sandboxed, tree }: ProjectParts): Promise<Checkup> {
  const readable = await tree().then(Boolean, () => false);
  // Targets that cannot be read have their own check, and must not hide what is wrong here.
  const own = readable ? project : { ...project, config: { ...project.config, targets: [], mirrors: {} } };
  const skill = project.only?.skill ?? (readable ? skillsIn((await tree()).targets)[0]?.name : undefined);
  if (skill && (await readTasks(project)).length === 0) {
    const { message, hint } = noCorpus(project);
    const fix = `Run \`evolve corpus generate ${skill}\`, which writes and validates tasks for that skill.`;
    return fail(message, (await detectTestRunner(project.config.repo)) ? hint : fix);
  }
  const { train, holdout } = await readRunInputs(own, host, { needsTrain: true });
  const tasks = [...train, ...holdout];
  judgeFor(project, tasks);

  const count = plural(Math.min(tasks.length, MOST_TRIED), "task");
  const canRun = await sandboxed().then(Boolean, () => false);
  if (canRun) options.say(`Trying the checks of ${count}, for about two minutes at most.`);
  const ids = project.only && tasks.map(({ id }) => id);
  const asked = { ...options, filter: { ids, count: MOST_TRIED }, runs: 1, seconds: MOST_SECONDS, say: () => {} };
  const { findings, tried } = canRun
    ? await checkCorpus(project, host, asked)
    : { findings: inspectCorpus(tasks), tried: 0 };
  const found = checkFindings(findings);
  if (isProblem(found)) return found;

  const rest = tried < tasks.length ? "; `evolve corpus check` tries all" : "";
  const message = `${holdout.length} held-out and ${train.length} train tasks. The checks of ${tried} were tried${rest}.`;
  if (holdout.length >= ENOUGH_HELD_OUT) return ok(message);
  return warn(message, `Add tasks: with ${ENOUGH_HELD_OUT} held-out ones, a verdict applies to other work too.`);
}

const LIST_MISSING = 'for name; do command -v "$name" >/dev/null || echo "$name"; done';

/** Whether an agent can run the commands that its instructions show. */
export async function checkTools(parts: ProjectParts): Promise<Checkup> {
  const { project, host, options, sample, tasks, targets, workingSandbox } = parts;
  await workingSandbox();
  const named = namedPrograms(await targets());
  if (named.length === 0) return ok("The instructions name no program.");
  if ((await tasks()).length === 0) return skip("This needs a task.");
  const task = await sample();
  return withRehearser(project, host, { ...options, workers: 1 }, async (rehearser) => {
    let printed = "";
    const command = {
      argv: ["sh", "-c", LIST_MISSING, "sh", ...named],
      onStdout: (chunk: Buffer) => (printed += chunk),
      onStderr() {},
    };
    await rehearser.inspect(task, undefined, options.signal, (attempt) => attempt.run(command, options.signal));
    const absent = printed.split("\n").filter(Boolean);
    // A word that is no program here either is prose.
    const missing = absent.filter((name) => toolFor(name) || programsOnPath(host, name).length > 0);
    const present = named.filter((name) => toolFor(name) && !absent.includes(name));
    if (missing.length === 0)
      return ok(`The agent has what the instructions name${present.length > 0 ? `, such as ${some(present)}` : ""}.`);

    const message = `The instructions name ${some(missing)}, which the agent of ${task.id} cannot run.`;
    const tools = (await availableTools(rehearser)).filter((tool) => missing.some((name) => toolFor(name) === tool));
    if (tools.length === 0)
      return warn(message, "If tasks need it, add it to `environment`: see docs/environments.md.");
    // Work on a repository needs its package manager. A skill may name one that its tasks do without.
    return (task.commit ? fail : warn)(
      message,
      `Add \`toolchain: [${tools.join(", ")}]\` to \`environment\` in evolve.yaml.`,
    );
  });
}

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
