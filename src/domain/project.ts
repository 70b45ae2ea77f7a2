import type { Config } from "./config.ts";

/** A home with its config read. Every path is absolute, those inside `config` too. */
export interface Project {
  home: string;
  configFile: string;
  config: Config;
  /** The files and folders that hold graders in other tools' formats. No trial sees them. */
  evals?: string[];
}
