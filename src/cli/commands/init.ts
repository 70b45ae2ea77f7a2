import type { Command } from "commander";
import { perform } from "../perform.ts";

export function initCommands(program: Command): void {
  program
    .command("init")
    .description("set up a project")
    .option("--demo", "write the example, which needs no key, into this folder")
    .action((_options: { demo?: boolean }, command: Command) =>
      perform(command, async ({ cwd }) => {
        const { describeDemo, writeDemo } = await import("../../commands/demo.ts");
        const result = await writeDemo(cwd);
        return { result, text: describeDemo(result) };
      }),
    );
}
