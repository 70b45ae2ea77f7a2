import { type Command, Option } from "commander";
import { absolute, corpusGroup, noSandboxOption, SPLITS, whole, workersOption } from "../../cli/options.ts";
import { EXIT, inProject } from "../../cli/perform.ts";
import type { Split } from "../../domain/task.ts";
import type { RehearserOptions } from "../../trial/rehearse.ts";

interface CheckFlags extends RehearserOptions {
  runs: number;
  tag?: string[];
  split?: Split[];
  expensive?: boolean;
  strict?: boolean;
}

export function corpusCommands(program: Command): void {
  const check = corpusGroup(program)
    .command("check")
    .description("find broken tasks; calls no model")
    .argument("[ids...]", "run the checks of these tasks only; globs are allowed")
    .option("--tag <tag...>", "run the checks of tasks with one of these tags")
    .addOption(new Option("--split <split...>", "run the checks of these splits").choices(SPLITS))
    .option("--expensive", "run the checks of expensive tasks too")
    .option("--runs <n>", "times to run each command, to find flaky ones", whole, 3)
    .option("--strict", "exit 1 on a warning too")
    .addOption(workersOption())
    .addOption(noSandboxOption());
  inProject(check, async ({ project, host, signal, say }, ids: string[], options: CheckFlags) => {
    const { checkCorpus, describeCheck } = await import("./check.ts");
    const filter = { ids, tags: options.tag, splits: options.split, expensive: options.expensive };
    const result = await checkCorpus(project, host, { ...options, filter, signal, say });
    const failed = (options.strict ? result.findings : result.broken).length > 0;
    return { result, text: describeCheck(result), exitCode: failed ? EXIT.refused : EXIT.done };
  });

  // With these a person tries one task by hand.
  const load = () => import("./checkout.ts");
  const onFolder = (name: string, description: string): Command =>
    corpusGroup(program)
      .command(name)
      .description(description)
      .argument("<id>", "the task")
      .argument("<dir>", "the folder to work in", absolute)
      .addOption(noSandboxOption());

  const checkout = onFolder("checkout", "write a task's starting files and prompt to a folder, to try it by hand");
  checkout.option("--no-targets", "leave out the skills and instruction files");
  inProject(checkout, async ({ project, host, signal }, id: string, folder: string, flags: { targets: boolean }) =>
    (await load()).checkOut(project, host, { ...flags, id, folder, signal }),
  );

  const exec = onFolder("exec", "run a command in a checked-out task, inside its sandbox");
  exec.argument("<command...>", "the program and its arguments, after --");
  inProject(exec, async ({ project, host, signal }, id: string, folder: string, argv: string[], flags: object) => {
    const onStderr = (chunk: Buffer) => process.stderr.write(chunk);
    const onStdout = program.opts().json ? onStderr : (chunk: Buffer) => process.stdout.write(chunk);
    const request = { ...flags, id, folder, argv, onStdout, onStderr, signal };
    const exitCode = (await (await load()).execInCheckout(project, host, request)) ?? EXIT.couldNotRun;
    return { result: { exitCode }, text: "", exitCode };
  });

  const grade = onFolder("grade", "score a checked-out task with its checks; calls no model");
  grade.option("--answer <text>", "the agent's last message, for checks that read it");
  inProject(grade, async ({ project, host, signal }, id: string, folder: string, flags: { answer?: string }) => {
    const { result, text } = await (await load()).gradeFolder(project, host, { ...flags, id, folder, signal });
    return { result, text, exitCode: result.score === 1 ? EXIT.done : EXIT.refused };
  });
}
