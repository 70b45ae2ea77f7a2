import { resolve } from "node:path";
import type { Command } from "commander";
import { closest } from "fastest-levenshtein";
import type { RunOptions } from "../../commands/run.ts";
import { budgetOption, noSandboxOption, whole, workersOption } from "../options.ts";
import { perform } from "../perform.ts";

export function runCommands(program: Command): void {
  const loop = program
    .command("run", { isDefault: true })
    .description("run the loop: evidence, proposal, benchmark, record (the default command)")
    .option("--generations <n>", "how many generations to run", whole, 1)
    .option("--apply", "apply what the run promotes")
    .option("--overlay <dir>", "test this hand-written candidate in place of the first proposal", (path) =>
      resolve(path),
    )
    .addOption(workersOption())
    .addOption(budgetOption())
    .option("--expensive", "use the tasks marked expensive too")
    .addOption(noSandboxOption())
    .action((options: RunOptions, command: Command) =>
      perform(command, async (context) => {
        const [{ describeRun, run }, { progressFor }] = await Promise.all([
          import("../../commands/run.ts"),
          import("../progress.ts"),
        ]);
        const project = await context.project();
        const host = await context.host(project);
        const result = await run(project, host, { ...options, signal: context.signal, onEvent: progressFor(context) });
        return { result, text: describeRun(result, project, context.cwd, options) };
      }),
    );

  // As the default command it is handed any word that names no other.
  loop.allowExcessArguments().hook("preAction", ({ args: [word] }) => {
    if (word === undefined) return;
    const nearest = closest(
      word,
      program.commands.map((command) => command.name()),
    );
    program.error(`error: unknown command '${word}'\n(Did you mean ${nearest}? See evolve --help.)`);
  });
}
