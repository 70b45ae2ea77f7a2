import type { Command } from "commander";
import type { TrialOptions } from "../../runner/services.ts";
import { withTrialOptions } from "../options.ts";
import { EXIT, perform } from "../perform.ts";

const RECHECK_EXITS = { holds: EXIT.done, regressed: EXIT.refused, unconfirmed: EXIT.undecided };

export function reviewCommands(program: Command): void {
  program
    .command("status")
    .description("what is running, spent, pending and expiring")
    .option("--watch", "first follow the run under way, until it ends")
    .action((options: { watch?: boolean }, command: Command) =>
      perform(command, async (context) => {
        const { describeStatus, follow, status } = await import("../../commands/status.ts");
        const { followerFor } = await import("../progress.ts");
        const project = await context.project();
        if (options.watch) await follow(project.home, followerFor(context), context.signal);
        const result = await status(project, await context.host(project));
        return { result, text: describeStatus(result, context.cwd) };
      }),
    );

  program
    .command("dismiss")
    .description("decline a promotion that awaits review, so that scheduled runs go on")
    .argument("[generation]", "its number (default: all that await review)")
    .action((generation: string | undefined, _options: object, command: Command) =>
      perform(command, async (context) => {
        const { dismiss } = await import("../../commands/dismiss.ts");
        const project = await context.project();
        const result = await dismiss(project, await context.host(project), generation);
        return {
          result,
          text: `Dismissed generation ${result.dismissed.join(" and ")}. The proposer will not offer it again.`,
        };
      }),
    );

  withTrialOptions(program.command("recheck"))
    .description("test the last applied change against what it replaced")
    .action((options: TrialOptions, command: Command) =>
      perform(command, async (context) => {
        const { describeRecheck, recheck } = await import("../../commands/recheck.ts");
        const { progressFor } = await import("../progress.ts");
        const project = await context.project();
        const host = await context.host(project);
        const result = await recheck(project, host, {
          ...options,
          signal: context.signal,
          onEvent: progressFor(context),
        });
        return { result, text: describeRecheck(result), exitCode: RECHECK_EXITS[result.finding] };
      }),
    );

  program
    .command("learn")
    .description("add a note from real use, for the proposer")
    .argument("<note...>")
    .action((words: string[], _options: object, command: Command) =>
      perform(command, async (context) => {
        const { learn } = await import("../../commands/learn.ts");
        const project = await context.project();
        const result = await learn(project, await context.host(project), words.join(" "));
        return { result, text: `Noted in ${result.file}.` };
      }),
    );
}
