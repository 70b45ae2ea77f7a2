/** Work cannot continue, for a reason that the user can fix. */
export class UserError extends Error {
  readonly code: string;
  readonly hint: string;

  constructor({ code, message, hint }: { code: string; message: string; hint: string }) {
    super(message);
    this.code = code;
    this.hint = hint;
  }
}

/** A record or a rollback was refused, and nothing was written. */
export class Refusal extends UserError {}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** For `.catch`: a missing file becomes `undefined`, and any other error stands. */
export function ifMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== "ENOENT" && error.code !== "ENOTDIR") throw error;
}

export class Interrupted extends UserError {
  constructor(signal: string) {
    super({ code: "interrupted", message: `Stopped by ${signal}.`, hint: "Run the same command to resume." });
  }
}
