import { statSync } from "node:fs";
import { basename, dirname } from "node:path";
import { glob } from "tinyglobby";
import { UserError } from "../../domain/errors.ts";
import { registry } from "../../domain/modules.ts";
import { suggestion } from "../../domain/parse.ts";
import { isInside } from "../../domain/paths.ts";
import { pathMatcher } from "../../domain/targets.ts";
import { readText } from "../../store/documents.ts";
import { agentConfig } from "./agent-config.ts";
import { akm } from "./akm.ts";
import { claudePlugin } from "./claude-plugin.ts";
import { devlyn } from "./devlyn.ts";
import { dotnetSkills } from "./dotnet-skills.ts";
import { gitnexus } from "./gitnexus.ts";
import { harbor } from "./harbor.ts";
import type { Importer } from "./importer.ts";
import { skillCreator } from "./skill-creator.ts";
import { sweBench } from "./swe-bench.ts";

export const IMPORTERS = registry<Importer>("importers", {
  "swe-bench": sweBench,
  harbor,
  "skill-creator": skillCreator,
  "claude-plugin": claudePlugin,
  "dotnet-skills": dotnetSkills,
  gitnexus,
  akm,
  "agent-config": agentConfig,
  devlyn,
});

export interface FoundSource {
  format: string;
  importer: Importer;
  file: string;
}

/** The files of `source` that an importer knows. The corpus itself is not searched. */
export async function findSources(source: string, corpus: string, format?: string): Promise<FoundSource[]> {
  const all = [...IMPORTERS.all()];
  const known = all.map(([name]) => name);
  const unknown = (message: string, more = "") =>
    new UserError({ code: "unknown-format", message, hint: `The formats are ${known.join(", ")}.${more}` });
  const importers = all.filter(([name]) => format === undefined || name === format);
  if (importers.length === 0) throw unknown(`There is no format "${format}"${suggestion(format ?? "", known)}.`);
  const isFolder = statSync(source, { throwIfNoEntry: false })?.isDirectory();
  const globs = importers.flatMap(([, { names }]) => names);
  const files = isFolder ? await search(source, globs) : [source];
  const found: FoundSource[] = [];
  for (const file of files.filter((file) => !isFolder || !isInside(corpus, file) || isInside(corpus, source))) {
    if (found.some((other) => other.importer.ownsFolder && isInside(dirname(other.file), file))) continue;
    const named = importers.filter(([, { names }]) => !isFolder || pathMatcher(anywhere(names))(file.slice(1)));
    // A file that cannot be read is left for its importer to report, unless its name could be any file's.
    const text = isFolder ? await readText(file).catch(() => undefined) : await readText(file);
    const match = named.find(([, { recognises, names }]) =>
      text === undefined
        ? names.includes(basename(file)) || recognises(file, "")
        : (format && !isFolder) || recognises(file, text),
    );
    if (match) found.push({ format: match[0], importer: match[1], file });
  }
  if (found.length > 0) return found;
  const wanted = format ? `the ${format} format` : "a format that evolve imports";
  throw unknown(`${source} holds no tasks in ${wanted}.`, " To see what a file lacks, name it and pass --format.");
}

/** Shallow files come first, so that a task is found before what lies inside it. */
async function search(cwd: string, names: string[]): Promise<string[]> {
  const ignore = ["**/node_modules/**", "**/.git/**"];
  const options = { cwd, ignore, dot: true, absolute: true, followSymbolicLinks: false };
  // A name may start with the folder that is searched.
  const own = names.filter((name) => name.startsWith(`${basename(cwd)}/`)).map((name) => basename(name));
  const files = await glob([...anywhere(names), ...own], options);
  const depth = (file: string): number => file.split("/").length;
  return files.sort().sort((a, b) => depth(a) - depth(b) || Number(isMain(b)) - Number(isMain(a)));
}

/** A skill's further files, such as evals-full.json, often repeat the cases of this one. */
const isMain = (file: string): boolean => /^evals?\.\w+$/.test(basename(file));

const anywhere = (names: string[]): string[] => names.map((name) => `**/${name}`);
