import { splitFrontMatter } from "../../domain/front-matter.ts";
import type { Locate } from "../../domain/parse.ts";
import { readText } from "../../store/documents.ts";
import { parseYaml } from "../../store/yaml.ts";

/** A prompt is the same text whichever system saved it. */
export const readProse = async (file: string): Promise<string> => (await readText(file)).replace(/\r\n?/g, "\n").trim();

/** A Markdown file. `fields` is missing if it has no front matter. */
export async function readMarkdown(file: string): Promise<{ fields: unknown; locate: Locate; body: string }> {
  const { header, body } = splitFrontMatter(await readProse(file));
  const { value, locate } = parseYaml(header ?? "", file);
  return { fields: header === undefined ? undefined : (value ?? {}), locate, body: body.trim() };
}
