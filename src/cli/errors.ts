import { messageOf, Refusal, UserError } from "../domain/errors.ts";
import { EXIT } from "./perform.ts";

const SYSTEM_HINTS: Record<string, string> = {
  ENOSPC: "The disk is full. Free some space and run the same command: it carries on.",
  EDQUOT: "The disk quota is used up. Free some space and run the same command: it carries on.",
  EACCES: "Check who owns that path, and its permissions.",
  EPERM: "Check who owns that path, and its permissions.",
  EROFS: "That file system is read-only.",
  ENOENT: "Check that the path exists.",
};

export function describeError(error: unknown): { code: string; message: string; hint: string; exitCode: number } {
  const exitCode = error instanceof Refusal ? EXIT.refused : EXIT.couldNotRun;
  if (error instanceof UserError) return { code: error.code, message: error.message, hint: error.hint, exitCode };
  const code = error instanceof Error && "code" in error ? String(error.code) : "unexpected";
  const hint = SYSTEM_HINTS[code] ?? "This may be a bug in evolve. Run it again with --verbose to see where it arose.";
  return { code, message: messageOf(error), hint, exitCode };
}
