import { isUtf8 } from "node:buffer";
import { readFileSync, realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { z } from "zod";
import { filePinner } from "../../corpus/files.ts";
import type { NewFile, NewTask } from "../../corpus/write.ts";
import { UserError } from "../../domain/errors.ts";
import { isInside } from "../../domain/paths.ts";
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
  read(file: string, context: ImportContext): Promise<Entry[]>;
}

/** One task of a source. Mapping is put off so that a bad entry costs only itself. */
export interface Entry {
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
  repos?: string | undefined;
  testCommand?: string | undefined;
  /** Whether tasks run in their own containers. Default: those that need to. */
  images?: boolean | undefined;
}

export const idSchema = z.union([z.string().trim().min(1), z.number().transform(String)], "expected an id");

export const cannotImport = (message: string): UserError =>
  new UserError({ code: "import", message, hint: "Correct it and run this again. See docs/import.md." });

export const exists = (path: string): boolean => statSync(path, { throwIfNoEntry: false }) !== undefined;

/** A path that the source names. It may not lead out of the source, or any file of this machine could join a task. */
export function pathIn(root: string, path: string): string {
  const full = resolve(root, path);
  if (!exists(full)) throw cannotImport(`${full} does not exist.`);
  const real = realpathSync(full);
  if (!isInside(realpathSync(root), real)) throw cannotImport(`${path} leads out of ${root}.`);
  return real;
}

/** The file or folder `path` of `root`, as files of a task below `to`. Links in a folder stay links. */
export function copyOf(root: string, path: string, to: string): NewFile[] {
  return filePinner()([{ from: pathIn(root, path), to }], root).map((file) =>
    "text" in file ? { path: file.path, content: file.text } : file,
  );
}

export const copyIfThere = (root: string, path: string, to: string): NewFile[] =>
  exists(resolve(root, path)) ? copyOf(root, path, to) : [];

/** Readies the scripts among `files` to run here: bash cannot run one that Windows saved. */
export function scriptsOf(files: NewFile[], edit = (text: string): string => text): NewFile[] {
  return files.map((file) => {
    if (!("from" in file) || !/\.(sh|bash|py|[cm]?js|ts|rb|R|ini|toml)$/.test(file.path)) return file;
    const bytes = readFileSync(file.from);
    if (!isUtf8(bytes)) return file;
    const text = file.path.endsWith("sh") ? bytes.toString().replace(/^\uFEFF|\r(?=\n)/g, "") : bytes.toString();
    return { path: file.path, content: edit(text), executable: (statSync(file.from).mode & 0o100) !== 0 };
  });
}

/** Names the keys that hold something and that the importer's schema does not know. */
export function leftOut(schema: z.ZodObject, value: object, prefix = ""): string[] {
  const isSet = (held: unknown) => (typeof held === "object" ? Object.keys(held ?? {}).length > 0 : Boolean(held));
  return Object.entries(value)
    .filter(([key, held]) => !(key in schema.shape) && isSet(held))
    .map(([key]) => `\`${prefix}${key}\` is left out.`);
}

export const tagsOf = (...tags: (string | undefined)[]): string[] => [...new Set(tags.flatMap((tag) => tag || []))];
