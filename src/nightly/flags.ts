import { Argument, type Command } from "commander";
import { whole, withTrialOptions } from "../cli/options.ts";
import { inProject, perform } from "../cli/perform.ts";
import type { Scheduler } from "./schedule.ts";
import type { ServeOptions } from "./serve.ts";

const NIGHTLY = "0 2 * * *";

export function nightlyCommands(program: Command): void {
  const schedule = program
    .command("schedule")
    .description("print a file that runs evolve every night")
    .addArgument(new Argument("<scheduler>").choices(["github", "systemd", "cron"]))
    .option("--cron <pattern>", "when to run", NIGHTLY)
    .option("--generations <n>", "generations a night", whole, 3);
  inProject(schedule, async ({ project, host }, scheduler: Scheduler, flags: { cron: string; generations: number }) => {
    const request = { ...flags, project, host, program: process.argv.slice(0, 2) };
    const text = await (await import("./schedule.ts")).schedule(scheduler, request);
    return { result: { scheduler, text }, text };
  });

  withTrialOptions(program.command("serve"))
    .description("stay running, and make a scheduled run at each tick; logs are JSON")
    .option("--cron <pattern>", "when to run; a sixth field in front gives seconds", NIGHTLY)
    .option("--timezone <zone>", "the schedule's time zone (default: this machine's)")
    .option("--generations <n>", "generations a tick", whole, 3)
    .option("--apply", "apply what a run promotes")
    .option("--webhook <url>", "post each promotion and failure here (default: $EVOLVE_WEBHOOK)")
    .option("--ticks <n>", "stop after this many ticks", whole)
    .action((options: Omit<ServeOptions, "signal">, command: Command) =>
      perform(command, async ({ terminal, project, host, signal }) => {
        const { serve } = await import("./serve.ts");
        terminal.logOnly();
        return { result: await serve({ log: terminal.log, project, host }, { ...options, signal }), text: "" };
      }),
    );
}
