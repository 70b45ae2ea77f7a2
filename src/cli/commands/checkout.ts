import { resolve } from "node:path";
import type { Command } from "commander";
import { noSandboxOption } from "../options.ts";
import { EXIT, perform } from "../perform.ts";

interface Flags {
  unsafeNoSandbox?: boolean;
}

/** The commands with which a person tries one task by hand. */
export function checkoutCommands(corpus: Command): void {
  const onFolder = (name: string, description: string): Command =>
    corpus
      .command(name)
      .description(description)
      .argument("<id>", "the task")
      .argument("<dir>", "the folder to work in")
      .addOption(noSandboxOption());

  onFolder("checkout", "lay out a task's start state and prompt")
    .option("--no-targets", "leave out the skills and instruction files")
    .action((id: string, dir: string, flags: Flags & { targets: boolean }, command: Command) =>
      perform(command, async ({ project: open, host, signal }) => {
        const { checkOut, describeCheckout } = await import("../../commands/corpus/checkout.ts");
        const project = await open();
        const result = await checkOut(project, await host(project), { ...flags, id, folder: resolve(dir), signal });
        return { result, text: describeCheckout(result) };
      }),
    );

  onFolder("exec", "run a command in a checkout, in the task's sandbox")
    .argument("<command...>", "the program and its arguments, after --")
    .action((id: string, dir: string, argv: string[], flags: Flags, command: Command) =>
      perform(command, async ({ project: open, host, signal, options }) => {
        const { execInCheckout } = await import("../../commands/corpus/checkout.ts");
        const project = await open();
        const onStderr = (chunk: Buffer) => process.stderr.write(chunk);
        const onStdout = options.json ? onStderr : (chunk: Buffer) => process.stdout.write(chunk);
        const request = { ...flags, id, folder: resolve(dir), argv, onStdout, onStderr, signal };
        const exitCode = (await execInCheckout(project, await host(project), request)) ?? EXIT.couldNotRun;
        return { result: { exitCode }, text: "", exitCode };
      }),
    );

  onFolder("grade", "score a folder by a task's checks; calls no model")
    .option("--answer <text>", "the agent's last message, for checks that read it")
    .action((id: string, dir: string, flags: Flags & { answer?: string }, command: Command) =>
      perform(command, async ({ project: open, host, signal }) => {
        const { describeGrade, gradeFolder } = await import("../../commands/corpus/checkout.ts");
        const project = await open();
        const result = await gradeFolder(project, await host(project), { ...flags, id, folder: resolve(dir), signal });
        return { result, text: describeGrade(result), exitCode: result.score === 1 ? EXIT.done : EXIT.refused };
      }),
    );
}
