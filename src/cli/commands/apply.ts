import { existsSync } from "node:fs";
import type { Command } from "commander";
import type { ApplyOptions } from "../../commands/apply.ts";
import { noSandboxOption, pathNear } from "../options.ts";
import { perform } from "../perform.ts";

export function applyCommands(program: Command): void {
  program
    .command("apply")
    .description("validate a promotion record and write its overlay to the working tree")
    .argument("<record>", "a promotion.json in its generation's folder, or the generation's number")
    .option("--dry-run", "validate and show the diff; write nothing")
    .option("--for-review", "the change goes to a pull request, and awaits review until that is merged")
    .addOption(noSandboxOption())
    .action((record: string, options: Omit<ApplyOptions, "record">, command: Command) =>
      perform(command, async (context) => {
        const { apply, describeApply } = await import("../../commands/apply.ts");
        const project = await context.project();
        const host = await context.host(project);
        const { generationFiles } = await import("../../store/generations.ts");
        const isNumber = /^\d+$/.test(record) && !existsSync(record);
        const path = isNumber ? generationFiles(project.home, record.padStart(4, "0")).record : record;
        const result = await apply(project, host, { ...options, record: pathNear(project.home, path) });
        return { result, text: describeApply(result) };
      }),
    );

  program
    .command("rollback")
    .description("undo the last apply")
    .action((_options: object, command: Command) =>
      perform(command, async (context) => {
        const { rollback, describeRollback } = await import("../../commands/rollback.ts");
        const result = await rollback(await context.project());
        return { result, text: describeRollback(result) };
      }),
    );
}
