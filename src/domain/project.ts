import type { Logger } from "pino";
import type { Config } from "./config.ts";
import type { Redact } from "./redact.ts";
import type { SkillScope } from "./skill-scope.ts";

/** A home with its config read. Every path is absolute, those inside `config` too. */
export interface Project {
  home: string;
  configFile: string;
  config: Config;
  /** The files and folders that hold graders in other tools' formats. No trial sees them. */
  evals?: string[];
  /** Set by `--only`. */
  only?: SkillScope;
}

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
