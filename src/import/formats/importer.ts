import { statSync } from "node:fs";
import type { NewTask } from "../../corpus/write.ts";
import { UserError } from "../../domain/errors.ts";
import type { Host } from "../../domain/project.ts";

/** One foreign format, mapped onto the task schema. */
export interface Importer {
  /** The names of its files, as globs, for a source that is a folder. */
  names: string[];
  recognises(file: string, text: string): boolean;
  /** Whether each file stands for its whole folder, so that nothing below it is another task. */
  ownsFolder?: boolean;
  /** The files and folders beside each file that give its answers away too. */
  answers?: string[];
  read(file: string, context: ImportContext): Promise<ImportEntry[]>;
}

/** One task of a source. Mapping is put off so that a bad entry costs only itself. */
export interface ImportEntry {
  where: string;
  map(): Promise<Mapped>;
}

export interface Mapped extends NewTask {
  /** What could not be carried over, a sentence each. */
  lost: string[];
}

export interface ImportContext {
  host: Host;
  signal: AbortSignal;
  say(line: string): void;
  /** The project's repository. */
  repo: string;
  /** A folder of clones. */
  repos?: string;
  testCommand?: string;
  /** Whether tasks run in their own containers. Default: those that need to. */
  images?: boolean;
}

export const cannotImport = (message: string): UserError =>
  new UserError({ code: "import", message, hint: "Correct it and run this again. See docs/import.md." });

export const exists = (path: string): boolean => statSync(path, { throwIfNoEntry: false }) !== undefined;
