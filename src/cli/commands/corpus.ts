import type { Command } from "commander";

export function corpusCommands(program: Command): void {
  program.command("corpus").description("get tasks and validate them");
}
