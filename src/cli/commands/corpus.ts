import { type Command, Option } from "commander";
import type { CheckOptions } from "../../commands/corpus/check.ts";
import type { Split } from "../../domain/task.ts";
import { importCommand } from "../../import/flags.ts";
import type { MineOptions } from "../../mine/mine.ts";
import { budgetOption, noSandboxOption, positive, whole, workersOption } from "../options.ts";
import { EXIT, perform } from "../perform.ts";
import { checkoutCommands } from "./checkout.ts";

export function corpusCommands(program: Command): void {
  const corpus = program.command("corpus").description("get tasks and validate them");
  mineCommand(corpus);
  importCommand(corpus);
  checkCommand(corpus);
  checkoutCommands(corpus);
}

function mineCommand(corpus: Command): void {
  corpus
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
    .addOption(noSandboxOption())
    .action((options: Omit<MineOptions, "signal" | "say">, command: Command) =>
      perform(command, async ({ project: open, host, signal, say }) => {
        const { mine } = await import("../../mine/mine.ts");
        const { describeMining } = await import("../../mine/describe.ts");
        const project = await open();
        const result = await mine(project, await host(project), { ...options, signal, say });
        // Old commits that no longer install end a good run too.
        const isBroken = result.stopped === "environment" && result.added.length === 0;
        const exitCode = isBroken || result.stopped === "interrupt" ? EXIT.couldNotRun : EXIT.done;
        return { result, text: describeMining(result), exitCode };
      }),
    );
}

interface CheckFlags extends Omit<CheckOptions, "filter" | "signal" | "say"> {
  tag?: string[];
  split?: Split[];
  expensive?: boolean;
  strict?: boolean;
}

function checkCommand(corpus: Command): void {
  corpus
    .command("check")
    .description("find broken tasks; calls no model")
    .argument("[ids...]", "run the checks of these tasks only; globs are allowed")
    .option("--tag <tag...>", "run the checks of tasks with one of these tags")
    .addOption(
      new Option("--split <split...>", "run the checks of these splits").choices(["train", "holdout", "sealed"]),
    )
    .option("--expensive", "run the checks of expensive tasks too")
    .option("--runs <n>", "times to run each command, to find flaky ones", whole, 3)
    .option("--strict", "exit 1 on a warning too")
    .addOption(workersOption())
    .addOption(noSandboxOption())
    .action((ids: string[], options: CheckFlags, command: Command) =>
      perform(command, async ({ project: open, host, signal, say }) => {
        const { checkCorpus, describeCheck } = await import("../../commands/corpus/check.ts");
        const project = await open();
        const filter = { ids, tags: options.tag, splits: options.split, expensive: options.expensive };
        const result = await checkCorpus(project, await host(project), { ...options, filter, signal, say });
        const failed = (options.strict ? result.findings : result.broken).length > 0;
        return { result, text: describeCheck(result), exitCode: failed ? EXIT.refused : EXIT.done };
      }),
    );
}
