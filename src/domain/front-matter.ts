import { parse } from "yaml";
import { z } from "zod";

const FRONT_MATTER = /^\uFEFF?---[ \t]*(|\r?\n[\s\S]*?)\r?\n---[ \t]*(?:\r?\n|$)/;

/** `header` is missing if there is none. It starts at the end of the first line, so its line numbers are the file's. */
export function splitFrontMatter(markdown: string): { header?: string; body: string } {
  const [whole = "", header] = FRONT_MATTER.exec(markdown) ?? [];
  return { header, body: markdown.slice(whole.length) };
}

/** The header's fields. Agents take one that is badly closed or not quite YAML, so this does too. */
export function fieldsOf(markdown: string): Record<string, unknown> {
  const header = splitFrontMatter(markdown).header ?? /^---.*\n([\s\S]*?)---/.exec(markdown)?.[1] ?? "";
  try {
    return z.record(z.string(), z.unknown()).parse(parse(header, { schema: "failsafe", logLevel: "error" }));
  } catch {
    const entries = [...header.matchAll(/^["']?([^\s#][^:\n]*?)["']?[ \t]*:(.*(?:\r?\n(?![^\s#-]).*)*)/gm)];
    return Object.fromEntries(entries.map(([, key, value = ""]) => [key, value.trim()]));
  }
}
