import type { Command } from "commander";
import type { ReportOptions } from "../../commands/report.ts";
import { perform } from "../perform.ts";

export function reportCommands(program: Command): void {
  program
    .command("report")
    .description("write a generation's HTML report again, and the lineage of all generations")
    .argument("[generation]", "its number (default: the newest that has a verdict)")
    .option("--bench <number>", "write this bench's report instead")
    .option("--task <id>", "when not all transcripts fit, embed this task's first")
    .action((generation: string | undefined, options: ReportOptions, command: Command) => {
      if (generation && options.bench) command.error("error: give a generation or --bench, not both");
      return perform(command, async (context) => {
        const { describeReport, report } = await import("../../commands/report.ts");
        const project = await context.project();
        const result = await report(project, await context.host(project), { ...options, generation });
        return { result, text: describeReport(result, context.cwd) };
      });
    });
}
