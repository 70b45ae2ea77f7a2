import { type Command, InvalidArgumentError } from "commander";
import { budgetOption, corpusGroup, noSandboxOption, whole, workersOption } from "../../cli/options.ts";
import { inProject } from "../../cli/perform.ts";

/** More would not fit in one answer of the writer. */
const MOST_TASKS = 60;

export function generateCommands(program: Command): void {
  const command = corpusGroup(program)
    .command("generate")
    .description("have the proposer write tasks for a skill, and keep those that prove valid")
    .argument("[skill]", "its name (default: every skill that has no generated tasks)")
    .option("--count <n>", "how many tasks to ask for; prompts that test whether the skill loads are extra", count, 24)
    .option("--more", "add to a skill's generated tasks")
    .option("--dry-run", "quote the writer's cost, and run nothing")
    .addOption(workersOption())
    .addOption(budgetOption())
    .addOption(noSandboxOption());
  inProject(command, async ({ project, host, cwd, signal, say, onEvent }, skill: string, flags: { count: number }) =>
    (await import("./generate.ts")).generate(project, host, { ...flags, skill, cwd, signal, say, onEvent }),
  );
}

function count(text: string): number {
  if (whole(text) <= MOST_TASKS) return whole(text);
  throw new InvalidArgumentError(`Ask for at most ${MOST_TASKS} at a time, and add to them with --more.`);
}
