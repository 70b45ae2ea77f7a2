import { type Command, Option } from "commander";
import { budgetOption, corpusGroup, noSandboxOption, positive, whole, workersOption } from "../cli/options.ts";
import { EXIT, inProject } from "../cli/perform.ts";
import type { MineOptions } from "./mine.ts";

export function mineCommands(program: Command): void {
  const command = corpusGroup(program)
    .command("mine")
    .description("turn commits that change both source and tests into validated tasks")
    .option("--count <n>", "go back in time until the corpus has this many mined tasks", whole, 45)
    .option("--commits <n>", "look at no more than the newest n commits", whole, 2000)
    .option("--ref <ref>", "the branch to mine", "HEAD")
    .option("--command <command>", "runs the tests; {files} stands for the changed ones (default: detected)")
    .option("--setup <command>", "installs the dependencies (default: worked out for each commit)")
    .option("--tests <glob...>", "the files that are tests (default: the usual names)")
    .addOption(
      new Option("--prompts <source>", "take prompts from commit messages, or pay a model to write them")
        .choices(["message", "model"])
        .default("message"),
    )
    .option("--max-lines <n>", "skip commits that add more lines of source than this", whole, 400)
    .option("--runs <n>", "how often the tests must fail without the commit and pass with it", whole, 3)
    .option("--timeout <seconds>", "the time limit for one run of the tests", positive, 300)
    .option("--retry", "look again at the commits that earlier runs dropped")
    .addOption(workersOption())
    .addOption(budgetOption())
    .addOption(noSandboxOption());
  inProject(command, async ({ project, host, signal, say }, options: Omit<MineOptions, "signal" | "say">) => {
    const { mine } = await import("./mine.ts");
    const { describeMining } = await import("./summary.ts");
    const result = await mine(project, host, { ...options, signal, say });
    // Old commits that no longer install end a good run too.
    const isBroken = result.stopped === "environment" && result.added.length === 0;
    const exitCode = isBroken || result.stopped === "interrupt" ? EXIT.couldNotRun : EXIT.done;
    return { result, text: describeMining(result), exitCode };
  });
}
