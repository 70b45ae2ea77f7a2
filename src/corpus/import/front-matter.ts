import type { Locate } from "../../domain/parse.ts";
import { parseYaml, readText } from "../../store/documents.ts";

/** A prompt is the same text whichever system saved it. */
export const readProse = async (file: string): Promise<string> => (await readText(file)).replace(/\r\n?/g, "\n").trim();

/** A Markdown file. `fields` is missing if it has no front matter. */
export async function readMarkdown(file: string): Promise<{ fields: unknown; locate: Locate; body: string }> {
  const text = await readProse(file);
  const [head, yaml] = /^---[ \t]*(\n[\s\S]*?)?\n---[ \t]*(?:\n|$)/.exec(text) ?? [""];
  const { value, locate } = parseYaml(yaml ?? "", file);
  return { fields: head ? (value ?? {}) : undefined, locate, body: text.slice(head.length).trim() };
}
