import type { Logger } from "pino";
import type { Redact } from "./redact.ts";

/** What the process knows of its machine. The CLI builds it once; nothing below reads the environment. */
export interface Host {
  env: Readonly<Record<string, string | undefined>>;
  /** Owner-only, and safe to delete: start states, results of `setup`, images. */
  cacheDir: string;
  /** Owner-only, and this process's own. It is removed at exit, or by the next start after a SIGKILL. */
  scratchDir: string;
  log: Logger;
  redact: Redact;
}
