import { checkCorpus } from "../../commands/corpus/check.ts";
import { availableTools } from "../../commands/corpus/named-tools.ts";
import { inspectCorpus } from "../../corpus/inspect.ts";
import { namedPrograms, toolFor } from "../../corpus/named-programs.ts";
import { plural, some } from "../../domain/words.ts";
import { type Checkup, checkFindings, fail, isProblem, ok, skip, warn } from "../../loop/checkups.ts";
import { readRunInputs } from "../../loop/context.ts";
import { judgeFor } from "../../runner/services.ts";
import { programsOnPath } from "../../sandbox/toolchain/runtimes.ts";
import { withRehearser } from "../../trial/rehearse.ts";
import type { ProjectParts } from "./parts.ts";

/** A real task's tests can take minutes. */
const MOST_TRIED = 20;
const MOST_SECONDS = 120;
const ENOUGH_HELD_OUT = 20;

export async function checkTasks({ project, host, options, sandboxed, tree }: ProjectParts): Promise<Checkup> {
  const readable = await tree().then(Boolean, () => false);
  // Targets that cannot be read have their own check, and must not hide what is wrong here.
  const own = readable ? project : { ...project, config: { ...project.config, targets: [], mirrors: {} } };
  const { train, holdout } = await readRunInputs(own, host, { needsTrain: true });
  const tasks = [...train, ...holdout];
  judgeFor(project, tasks);

  const count = plural(Math.min(tasks.length, MOST_TRIED), "task");
  const canRun = await sandboxed().then(Boolean, () => false);
  if (canRun) options.say(`Trying the checks of ${count}, for about two minutes at most.`);
  const asked = { ...options, filter: { count: MOST_TRIED }, runs: 1, seconds: MOST_SECONDS, say: () => {} };
  const { findings, tried } = canRun
    ? await checkCorpus(project, host, asked)
    : { findings: inspectCorpus(tasks), tried: 0 };
  const found = checkFindings(findings);
  if (isProblem(found)) return found;

  const rest = tried < tasks.length ? "; `evolve corpus check` tries all" : "";
  const message = `${holdout.length} held-out and ${train.length} train tasks. The checks of ${tried} were tried${rest}.`;
  if (holdout.length >= ENOUGH_HELD_OUT) return ok(message);
  return warn(message, `Bring more: ${ENOUGH_HELD_OUT} held-out tasks make a verdict that carries over to other work.`);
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
