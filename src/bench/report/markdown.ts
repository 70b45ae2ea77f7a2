import type { BenchResult } from "../result.ts";
import { notesOf, type Section, sectionsOf } from "./sections.ts";

/** So that it fits in a pull request's comment. */
const MOST_ROWS = 30;

export function benchMarkdown(result: BenchResult): string {
  const notes = notesOf(result).map((note) => `- ${plain(note)}`);
  const parts = [`## evolve ${result.kind}`, `**${plain(result.summary)}**`, notes.join("\n")];
  return `${[...parts, ...sectionsOf(result).map(tableOf)].filter(Boolean).join("\n\n")}\n`;
}

function tableOf({ title, head, rows }: Section): string {
  const line = (cells: string[]): string => `| ${cells.map(plain).join(" | ")} |`;
  const table = [line(head), `|${"---|".repeat(head.length)}`, ...rows.slice(0, MOST_ROWS).map(line)];
  const more = rows.length > MOST_ROWS ? `\n\nAnd ${rows.length - MOST_ROWS} more.` : "";
  return `### ${plain(title)}\n\n${table.join("\n")}${more}`;
}

/** A name can come from an agent, and must make no markup, link or mention. */
const plain = (text: string): string =>
  text
    .replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, " ")
    .replace(/[\\`*_[\]<>|&~#$]/g, "\\$&")
    .replace(/@|:(?=\/\/)|www(?=\.)/gi, "$&&#8203;");
