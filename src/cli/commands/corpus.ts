import type { Command } from "commander";
import { importCommand } from "./import.ts";

export function corpusCommands(program: Command): void {
  const corpus = program.command("corpus").description("get tasks and validate them");
  importCommand(corpus);
}
