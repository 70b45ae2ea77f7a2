import { isUtf8 } from "node:buffer";
import { readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { z } from "zod";
import { filePinner } from "../../corpus/files.ts";
import type { NewFile } from "../../corpus/write.ts";
import { splitFrontMatter } from "../../domain/front-matter.ts";
import { type Locate, parseInput } from "../../domain/parse.ts";
import { isInside } from "../../domain/paths.ts";
import { readText } from "../../store/documents.ts";
import { parseYaml } from "../../store/yaml.ts";
import { cannotImport, exists, type ImportContext, type ImportEntry, type Importer, type Mapped } from "./importer.ts";

/** A folder of another tool's files. No path may lead out of it, or any file of this machine could join a task. */
export class SourceFolder {
  constructor(readonly root: string) {}

  has = (path: string): boolean => exists(resolve(this.root, path));

  path(path: string): string {
    const full = resolve(this.root, path);
    if (!exists(full)) throw cannotImport(`${full} does not exist.`);
    const real = realpathSync(full);
    if (!isInside(realpathSync(this.root), real)) throw cannotImport(`${path} leads out of ${this.root}.`);
    return real;
  }

  /** The first of these folders, which may lie outside this one, that holds `name`. */
  near(folders: string[], name: string): SourceFolder | undefined {
    return folders.map((path) => new SourceFolder(join(this.root, path))).find((folder) => folder.has(name));
  }

  /** A prompt is the same text whichever system saved it. */
  async readProse(path: string): Promise<string> {
    return (await readText(this.path(path))).replace(/\r\n?/g, "\n").trim();
  }

  /** `fields` is missing if the file has no front matter. */
  async readMarkdown(path: string): Promise<{ fields: unknown; locate: Locate; body: string }> {
    const { header, body } = splitFrontMatter(await this.readProse(path));
    const { value, locate } = parseYaml(header ?? "", this.path(path));
    return { fields: header === undefined ? undefined : (value ?? {}), locate, body: body.trim() };
  }

  /** A file or folder, as files of a task below `to`. Links in a folder stay links. */
  copy(path: string, to: string): NewFile[] {
    return filePinner()([{ from: this.path(path), to }], this.root).flatMap((file) => ("text" in file ? [] : file));
  }

  copyIfThere = (path: string, to: string): NewFile[] => (this.has(path) ? this.copy(path, to) : []);
}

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

/** Where a task is read from. */
export interface TaskSource extends ImportContext {
  file: string;
  folder: SourceFolder;
}

const sourceOf = (file: string, context: ImportContext) => ({
  ...context,
  file,
  folder: new SourceFolder(dirname(file)),
});

/** Reads a format that has one task in a folder. */
export function folderReader(map: (source: TaskSource) => Promise<Mapped>): Importer["read"] {
  return async (file, context) => [{ where: file, map: () => map(sourceOf(file, context)) }];
}

/** Reads a format that lists its tasks under `tasks` in a YAML file. */
export function listReader<Item>(
  schema: z.ZodType<Item>,
  map: (item: Item, source: TaskSource) => Promise<Mapped> | Mapped,
): Importer["read"] {
  return async (file, context) => {
    const { value, locate } = parseYaml(await readText(file), file);
    const { tasks } = parseInput(z.object({ tasks: z.array(z.unknown()) }), value, locate);
    return entriesOf(tasks, schema, under("tasks", locate), (item) => map(item, sourceOf(file, context)));
  };
}

/** An entry for each item of a list. `locate` is given paths within that list. */
export function entriesOf<Item>(
  items: unknown[],
  schema: z.ZodType<Item>,
  locate: Locate,
  map: (item: Item) => Promise<Mapped> | Mapped,
): ImportEntry[] {
  return items.map((item, index) => ({
    where: locate([index]),
    map: async () => map(parseInput(schema, item, under(index, locate))),
  }));
}

export function under(key: PropertyKey, locate: Locate): Locate {
  return (path) => locate([key, ...path]);
}

/** For JSON, whose values have no line numbers. */
export function byPosition(file: string): Locate {
  return ([index]) => `${file}, entry ${Number(index) + 1}`;
}

export const idSchema = z.union([z.string().trim().min(1), z.number().transform(String)], "expected an id");

/** Names the keys that hold something and that the importer's schema does not know. */
export function leftOut(schema: z.ZodObject, value: object, prefix = ""): string[] {
  const isSet = (held: unknown) => (typeof held === "object" ? Object.keys(held ?? {}).length > 0 : Boolean(held));
  return Object.entries(value)
    .filter(([key, held]) => !(key in schema.shape) && isSet(held))
    .map(([key]) => `\`${prefix}${key}\` is left out.`);
}

/** The items that are set, each once. Tags and notes are written as `condition && text`. */
export function present<Item>(...items: (Item | false | 0 | "" | null | undefined)[]): Item[] {
  return [...new Set(items.filter((item): item is Item => Boolean(item)))];
}
