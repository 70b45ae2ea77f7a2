import { resolve } from "node:path";
import type { Command } from "commander";
import { corpusGroup } from "../cli/options.ts";
import { EXIT, inProject } from "../cli/perform.ts";

interface Options {
  format?: string;
  force?: boolean;
  repos?: string;
  testCommand?: string;
  images?: boolean;
}

export function importCommands(program: Command): void {
  const command = corpusGroup(program)
    .command("import")
    .description("convert another tool's tasks and add them to the corpus")
    .argument("<source>", "a file or a folder; its format is recognised")
    .option("--format <name>", "read this format only")
    .option("--force", "replace tasks that are in the corpus and differ")
    .option("--repos <folder>", "SWE-bench: a folder of clones; missing ones are cloned into it")
    .option("--test-command <command>", "SWE-bench: runs the tests, writing JUnit XML to $EVOLVE_JUNIT")
    .option("--images", "Harbor: run every task in its container")
    .option("--no-images", "Harbor, SWE-bench: run no task in a container");
  inProject(command, async ({ project, host, cwd, signal, say }, source: string, options: Options) => {
    const { describeImport, importTasks } = await import("./import.ts");
    const paths = { source: resolve(cwd, source), repos: options.repos && resolve(cwd, options.repos) };
    const result = await importTasks({ ...options, ...paths, project, host, signal, say });
    const refused = result.skipped.length > 0 || result.tasks.some(({ status }) => status === "kept");
    return { result, text: describeImport(result), exitCode: refused ? EXIT.refused : EXIT.done };
  });
}
