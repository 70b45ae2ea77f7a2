import type { Command } from "commander";
import type { Context } from "./context.ts";

export const EXIT = { done: 0, refused: 1, undecided: 2, couldNotRun: 3 } as const;

export interface Output {
  /** Printed with `--json`. */
  result: object;
  text: string;
  exitCode?: number;
}

/** Runs a command's work and prints its output or its error. Work imports what it needs, to keep `--help` quick. */
export async function perform(command: Command, work: (context: Context) => Promise<Output>): Promise<void> {
  const { withContext } = await import("./context.ts");
  process.exitCode = await withContext(command.optsWithGlobals(), work);
}
