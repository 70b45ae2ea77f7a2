import { clip } from "../../domain/words.ts";
import type { BenchResult } from "../result.ts";
import { notesOf, type Section, sectionsOf } from "./sections.ts";

/** The first table gives the verdict's figures; the others only point to the report. */
const MOST_ROWS = { first: 20, others: 5 };

export function benchScreen(result: BenchResult): string {
  const tables = sectionsOf(result)
    .filter(({ detail }) => !detail)
    .map((section, place) => tableOf(section, place === 0 ? MOST_ROWS.first : MOST_ROWS.others));
  return [[result.summary, ...notesOf(result)].join("\n"), ...tables].join("\n\n");
}

function tableOf({ title, head, rows }: Section, most: number): string {
  const lines = [head, ...rows.slice(0, most)].map((row) => row.map((text) => clip(text.replace(/\s+/g, " "), 80)));
  const widths = head.map((_name, column) => Math.max(...lines.map((line) => line[column]?.length ?? 0)));
  const padded = lines.map((line) => line.map((text, column) => text.padEnd(widths[column] ?? 0)).join("  "));
  const more = rows.length > most ? [`and ${rows.length - most} more`] : [];
  return [title, ...[...padded, ...more].map((line) => `  ${line.trimEnd()}`)].join("\n");
}
