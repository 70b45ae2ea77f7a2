import { posix } from "node:path";
import { parse } from "smol-toml";
import { z } from "zod";
import type { Environment } from "../../domain/environment.ts";
import { jsonOf } from "../../domain/json.ts";
import { pathMatcher } from "../../domain/targets.ts";
import { shellWord } from "../../domain/words.ts";
import type { Tree } from "../history.ts";

/** What an environment is worked out from. */
export interface TestPlace {
  /** The start state. */
  tree: Tree;
  /** The packages under test, in the tree. */
  folders: string[];
  /** The working tree on this machine. */
  repo: string;
}

/** One way in which a commit's tests may run. */
export interface TestEnvironment {
  environment: Environment;
  /** A command that has to come before the tests. */
  build?: string;
}

/** The folder and those above it, down to ".". */
export const upFrom = (folder: string): string[] =>
  folder === "." ? ["."] : [folder, ...upFrom(posix.dirname(folder))];

/** The nearest folder, at or above `folder`, that holds one of these files. */
export const nearestWith = ({ paths }: Tree, folder: string, names: string[]): string | undefined =>
  upFrom(folder).find((place) => names.some((name) => paths.includes(posix.join(place, name))));

export const inFolder = (folder: string, command: string): string =>
  folder === "." ? command : `cd ${shellWord(folder)} && ${command}`;

/** A command that makes a folder for what is installed, which no diff will show. */
export const makeIgnored = (folder: string): string => `mkdir -p ${folder} && echo '*' >${folder}/.gitignore`;

const names = z.record(z.string(), z.string()).catch({});
const manifestSchema = z.object({
  name: z.string().catch(""),
  packageManager: z.string().catch(""),
  workspaces: z.unknown().optional(),
  scripts: names,
  dependencies: names,
  devDependencies: names,
});
export type PackageJson = z.infer<typeof manifestSchema>;

export async function manifestIn(tree: Tree, folder: string): Promise<PackageJson> {
  const written = jsonOf(await tree.read(posix.join(folder, "package.json")));
  return manifestSchema.safeParse(written).data ?? manifestSchema.parse({});
}

const isPackage = pathMatcher(["**/package.json", "!**/{node_modules,fixtures,__fixtures__}/**"]);

export const packagesOf = ({ paths }: Tree): string[] => paths.filter((path) => isPackage(path)).map(posix.dirname);

const text = z.string().catch("");
const list = z
  .array(z.unknown())
  .catch([])
  .transform((items) => items.filter((item) => typeof item === "string"));
const groups = z.record(z.string(), list).catch({});
const table = z.record(z.string(), z.unknown()).catch({});
const section = <Shape extends z.ZodRawShape>(shape: Shape) => z.looseObject(shape).prefault({} as never);

const pyprojectSchema = z.object({
  project: section({
    name: text,
    version: text,
    "requires-python": text,
    dependencies: list,
    "optional-dependencies": groups,
  }),
  "dependency-groups": groups,
  tool: section({
    uv: section({ "required-version": text, "default-groups": list, conflicts: z.array(z.unknown()).catch([]) }),
    poetry: section({
      name: text,
      dependencies: table,
      group: z.record(z.string(), z.object({ dependencies: table })).catch({}),
    }),
  }),
});
export type Pyproject = z.infer<typeof pyprojectSchema>;

/** A file that is missing or cannot be read declares nothing. */
export function parseToml<Value>(written: string, schema: z.ZodType<Value>): Value {
  try {
    return schema.parse(parse(written));
  } catch {
    return schema.parse({});
  }
}

export const pyprojectIn = async (tree: Tree, folder: string): Promise<Pyproject> =>
  parseToml(await tree.read(posix.join(folder, "pyproject.toml")), pyprojectSchema);
