import type { Command } from "commander";
import { closest } from "fastest-levenshtein";
import type { RunOptions } from "../../commands/run.ts";
import { pathNear, whole, withTrialOptions } from "../options.ts";
import { EXIT, perform } from "../perform.ts";

// After `npm start` in a checkout, evolve is not on PATH.
const { npm_package_name: owner, npm_lifecycle_event: script } = process.env;
const PROGRAM = owner === "skill-evolve" && script === "start" ? ["npx", "evolve"] : ["evolve"];

export function runCommands(program: Command): void {
  const loop = withTrialOptions(program.command("run", { isDefault: true }))
    .description("run the loop: evidence, proposal, benchmark, record (the default command)")
    .option("--generations <n>", "how many generations to run", whole, 1)
    .option("--apply", "apply what the run promotes")
    .option("--overlay <dir>", "test this hand-written candidate in place of the first proposal")
    .option("--expensive", "use the tasks marked expensive too")
    .option("--scheduled", "spend nothing while a promotion awaits review, and recheck when the agent has changed")
    .action((options: RunOptions & { scheduled?: boolean }, command: Command) =>
      perform(command, async (context) => {
        const [{ describeRun, run }, { progressFor }] = await Promise.all([
          import("../../commands/run.ts"),
          import("../progress.ts"),
        ]);
        const project = await context.project();
        const host = await context.host(project);
        const start = options.scheduled ? (await import("../../nightly/scheduled.ts")).scheduledRun : run;
        const result = await start(project, host, {
          ...options,
          overlay: options.overlay && pathNear(project.home, options.overlay),
          signal: context.signal,
          onEvent: progressFor(context),
        });
        const exitCode = result.refused || result.recheck?.finding === "regressed" ? EXIT.refused : EXIT.done;
        return {
          result,
          text: describeRun(result, project, { cwd: context.cwd, program: PROGRAM }, options),
          exitCode,
        };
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
