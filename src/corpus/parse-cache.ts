import { readFile } from "node:fs/promises";
import { z } from "zod";
import { digestOf } from "../domain/digest.ts";
import { writeDurably } from "../store/durable.ts";
import { layoutOf, protectEvidence } from "../store/layout.ts";
import { parseYaml } from "../store/yaml.ts";

/** Below this much YAML, parsing takes too little time to be worth a file. */
const LEAST_CHARACTERS = 200_000;
/** To start on a document costs about as much as this many characters do. */
const DOCUMENT_CHARACTERS = 300;

const cacheSchema = z.object({ schemaVersion: z.literal(1), values: z.record(z.string(), z.unknown()) });

export type ParseYaml = typeof parseYaml;

/**
 * Parsing YAML takes most of the time that a large corpus needs to load. This remembers each text's value by its
 * digest, so it is never stale. A cache that cannot be read or written costs time and nothing else.
 */
export async function withParseCache<T>(home: string, work: (parse: ParseYaml) => T): Promise<T> {
  const file = layoutOf(home).parsedCorpus;
  const known = await readFile(file, "utf8")
    .then((text) => cacheSchema.parse(JSON.parse(text)).values)
    .catch((): Record<string, unknown> => ({}));
  const values: Record<string, unknown> = {};
  let parsedCharacters = 0;
  const result = work((text, place, keys) => {
    const key = digestOf(text);
    if (key in known) {
      values[key] = known[key];
      return { value: known[key], locate: (path) => parseYaml(text, place).locate(path) };
    }
    const parsed = parseYaml(text, place, keys);
    values[key] = parsed.value;
    parsedCharacters += text.length + DOCUMENT_CHARACTERS;
    return parsed;
  });
  if (parsedCharacters >= LEAST_CHARACTERS) {
    const save = () => writeDurably(file, JSON.stringify({ schemaVersion: 1, values }));
    await protectEvidence(home)
      .then(save)
      .catch(() => {});
  }
  return result;
}
