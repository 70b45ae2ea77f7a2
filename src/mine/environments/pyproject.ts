import { posix } from "node:path";
import { parse } from "smol-toml";
import { z } from "zod";
import type { Tree } from "../history.ts";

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
export async function tomlIn<Schema extends z.ZodType>(
  tree: Tree,
  path: string,
  schema: Schema,
): Promise<z.infer<Schema>> {
  const written = await tree.read(path);
  try {
    return schema.parse(parse(written));
  } catch {
    return schema.parse({});
  }
}

export const pyprojectIn = (tree: Tree, folder: string): Promise<Pyproject> =>
  tomlIn(tree, posix.join(folder, "pyproject.toml"), pyprojectSchema);

/** The toolchain's name for the oldest Python that a project supports. */
export function pythonOf({ project, tool }: Pyproject): string {
  const range = project["requires-python"] || String(tool.poetry.dependencies.python ?? "");
  const least = /(?:^|[>=~^]\s*)(3\.\d+)/.exec(range.replace(/[<!]=?\s*[\d.*]+/g, ""))?.[1];
  return least ? `python@${least}` : "python";
}

/** Groups and extras that hold what tests, linters and type checkers need. */
export const isForChecks = (name: string): boolean => /test|lint|typ|style|format|mypy|pre-commit|^dev/.test(name);
