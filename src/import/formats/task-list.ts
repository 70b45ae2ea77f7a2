import { z } from "zod";
import { type Locate, parseInput } from "../../domain/parse.ts";
import { readText } from "../../store/documents.ts";
import { parseYaml } from "../../store/yaml.ts";
import type { Entry, Mapped } from "./importer.ts";

/** An entry for each item of a list. `locate` is given paths within that list. */
export function entriesOf<Schema extends z.ZodType>(
  items: unknown[],
  { schema, locate }: { schema: Schema; locate: Locate },
  map: (item: z.output<Schema>) => Promise<Mapped> | Mapped,
): Entry[] {
  return items.map((item, index) => ({
    where: locate([index]),
    map: async () => map(parseInput(schema, item, (path) => locate([index, ...path]))),
  }));
}

/** An entry for each of the `tasks` of a YAML file. */
export async function yamlEntries<Schema extends z.ZodType>(
  file: string,
  schema: Schema,
  map: (item: z.output<Schema>) => Promise<Mapped> | Mapped,
): Promise<Entry[]> {
  const { value, locate } = parseYaml(await readText(file), file);
  const { tasks } = parseInput(z.object({ tasks: z.array(z.unknown()) }), value, locate);
  return entriesOf(tasks, { schema, locate: (path) => locate(["tasks", ...path]) }, map);
}
