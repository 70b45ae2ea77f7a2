import { type Command, Option } from "commander";
import { absolute, budgetOption, noSandboxOption, whole } from "../cli/options.ts";
import { inProject } from "../cli/perform.ts";
import type { LearnOptions } from "./learn.ts";

type LearnFlags = Omit<LearnOptions, "say"> & { list?: boolean; keep?: string[]; forget?: string[] };

const paths = (path: string, earlier: string[] = []): string[] => [...earlier, absolute(path)];

export function learnCommands(program: Command): void {
  const command: Command = program
    .command("learn")
    .description("add a note for the proposer, or find lessons in the agents' logs and in reviews")
    .argument("[note...]", "what went wrong in real use")
    .option("--from-logs [path...]", "read this repository's Claude Code and Codex logs", paths)
    .option("--from-reviews [file]", "read pull request review comments, through gh or from its JSON", absolute)
    .option("--checkout <dir...>", "also read the sessions that began in these folders", paths)
    .option("--max-kb <n>", "send at most this much of excerpts", whole, 300)
    .addOption(new Option("--dry-run", "show what would be sent, and stop").conflicts(["keep", "forget"]))
    .option("--list", "show the lessons, with their evidence")
    .option("--keep <id...>", "put lessons that you have reviewed in a file to commit")
    .option("--forget <id...>", "remove lessons, and do not find them again")
    .addOption(budgetOption())
    .addOption(noSandboxOption())
    .hook("preAction", ({ args }) => {
      const { fromLogs, fromReviews, list, keep, forget, dryRun } = command.opts<LearnFlags>();
      if ([args.length > 0, fromLogs || fromReviews, list, keep, forget].filter(Boolean).length !== 1)
        command.error("error: give one of: a note, --from-logs or --from-reviews, --list, --keep, --forget");
      if (dryRun && args.length > 0) command.error("error: --dry-run goes with --from-logs or --from-reviews");
    });
  inProject(command, async ({ project, host, signal, say, onEvent }, words: string[], flags: LearnFlags) => {
    const { home } = project;
    if (words.length > 0)
      return (await import("../commands/feedback.ts")).learn(home, host.redact(words.join(" ").trim()));
    const { forget, keep, listLessons } = await import("./lessons.ts");
    if (flags.list) return listLessons(project, host);
    if (flags.keep) return keep(project, host, flags.keep);
    if (flags.forget) return forget(home, flags.forget);
    return (await import("./learn.ts")).learnLessons(project, host, { ...flags, signal, say, onEvent });
  });
}
