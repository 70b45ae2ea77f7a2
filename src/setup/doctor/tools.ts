import { availableTools } from "../../commands/corpus/named-tools.ts";
import { withRehearser } from "../../commands/corpus/rehearser.ts";
import { namedPrograms, toolFor } from "../../corpus/named-programs.ts";
import { some } from "../../domain/words.ts";
import { type Checkup, fail, ok, skip, warn } from "../../loop/checkups/checkup.ts";
import { programsOnPath } from "../../sandbox/toolchain/runtimes.ts";
import type { Patient } from "./patient.ts";

const LIST_MISSING = 'for name; do command -v "$name" >/dev/null || echo "$name"; done';

/** Whether an agent can run the commands that its instructions show. */
export async function checkTools({
  project,
  host,
  options,
  sample,
  tasks,
  targets,
  workingSite,
}: Patient): Promise<Checkup> {
  await workingSite();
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
