import { z } from "zod";
import { jsonOf } from "../domain/json.ts";

export interface Finding {
  file?: string | undefined;
  line?: number | undefined;
  text: string;
}

const item = z.union([z.string(), z.record(z.string(), z.unknown())]);
const listSchema = z.union([
  z.array(item),
  z.object({ findings: z.array(item) }).transform(({ findings }) => findings),
]);

const PLACE =
  /(?<![\w./@-])(?<file>[\p{L}\d_./@-]{1,300}\.[a-z]\w{0,9})[`*]{0,3}(?::|#L|,? \(?lines? )(?<line>\d{1,7})/iu;
const FILE = /(?<![\w./@-])[\w./@-]{1,300}\w\w\.[a-z]\w{0,9}/i;
const BULLET = /^(?:[-*+]|\d+[.)]) /;

/** The findings of a review: a JSON list, bare or in a code fence, or else prose. */
export function readFindings(review: string): Finding[] {
  const fenced = review.split("```").filter((_, index) => index % 2 === 1);
  for (const text of [review, ...fenced.filter((block) => /^json\s/.test(block)).reverse()]) {
    const list = listSchema.safeParse(jsonOf(text.replace(/^json\s/, ""))).data;
    if (list) return list.map((entry) => (typeof entry === "string" ? fromProse(entry) : fromFields(entry)));
  }
  return splitProse(review).map(fromProse);
}

function fromFields(entry: Record<string, unknown>): Finding {
  const text = Object.values(entry)
    .flat()
    .filter((value) => typeof value === "string")
    .join(" ");
  const file = entry.file ?? entry.path;
  const line = Number.parseInt(String(entry.line ?? entry.startLine ?? entry.start_line), 10);
  return typeof file === "string" && line > 0 ? { file, line, text } : fromProse(text);
}

function fromProse(text: string): Finding {
  const { file, line } = PLACE.exec(text)?.groups ?? {};
  return { file: file ?? FILE.exec(text)?.[0], line: line ? Number(line) : undefined, text };
}

/** A finding starts at each line that names a `file:line`. A review that names none has one at each list item. */
function splitProse(review: string): string[] {
  const lines = review.split(/\r?\n/);
  const start = lines.some((line) => PLACE.test(line)) ? PLACE : BULLET;
  const findings: string[][] = [];
  for (const line of lines) {
    if (start.test(line)) findings.push([line]);
    else findings.at(-1)?.push(line);
  }
  return findings.map((finding) => finding.join("\n").trim());
}
