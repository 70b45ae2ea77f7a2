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
      new Option("--prompts <source>", "who writes the prompts").choices(["message", "model"]).default("message"),
    )
    .option("--max-lines <n>", "drop a commit that adds more lines of source", whole, 400)
    .option("--runs <n>", "times that the tests must fail before and pass after", whole, 3)
    .option("--timeout <seconds>", "for one run of the tests", positive, 300)
    .option("--retry", "examine the commits that earlier runs dropped again")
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
