import { checkCorpus } from "../../commands/corpus/check.ts";
import { inspectCorpus } from "../../corpus/inspect.ts";
import { plural } from "../../domain/words.ts";
import { type Checkup, corpusProblem, ok, warn } from "../../loop/checkups/checkup.ts";
import { readRunInputs } from "../../loop/context.ts";
import { judgeFor } from "../../runner/services.ts";
import type { Patient } from "./patient.ts";

/** A real task's tests can take minutes. */
const MOST_TRIED = 20;
const MOST_SECONDS = 120;
const ENOUGH_HELD_OUT = 20;

export async function checkTasks({ project, host, options, sandboxed, tree }: Patient): Promise<Checkup> {
  const readable = await tree().then(Boolean, () => false);
  // Targets that cannot be read have their own check, and must not hide what is wrong here.
  const own = readable ? project : { ...project, config: { ...project.config, targets: [], mirrors: {} } };
  const { train, holdout } = await readRunInputs(own, host, { needsTrain: true });
  const tasks = [...train, ...holdout];
  judgeFor(project, tasks);

  const { signal, say, unsafeNoSandbox } = options;
  const canRun = await sandboxed().then(Boolean, () => false);
  if (canRun)
    say(`Trying the checks of ${plural(Math.min(tasks.length, MOST_TRIED), "task")}, for about two minutes at most.`);
  const asked = {
    filter: { count: MOST_TRIED },
    runs: 1,
    seconds: MOST_SECONDS,
    signal,
    say: () => {},
    unsafeNoSandbox,
  };
  const { findings, tried } = canRun
    ? await checkCorpus(project, host, asked)
    : { findings: inspectCorpus(tasks), tried: 0 };
  const problem = corpusProblem(findings);
  if (problem) return problem;

  const rest = tried < tasks.length ? "; `evolve corpus check` tries all" : "";
  const message = `${holdout.length} held-out and ${train.length} train tasks. The checks of ${tried} were tried${rest}.`;
  if (holdout.length >= ENOUGH_HELD_OUT) return ok(message);
  return warn(message, `Bring more: ${ENOUGH_HELD_OUT} held-out tasks make a verdict that carries over to other work.`);
}
