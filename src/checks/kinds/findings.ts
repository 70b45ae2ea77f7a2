import { z } from "zod";
import type { CheckOf } from "../../domain/check.ts";
import { jsonOf } from "../../domain/json.ts";
import { some } from "../../domain/words.ts";
import { type CheckGrader, passUnless } from "../attempt.ts";
import { countMatches } from "../expectations.ts";

type Label = CheckOf<"findings">["findings"][number];

const DEFAULT_TOLERANCE = 3;

export const checkFindings: CheckGrader<"findings"> = async (check, attempt, signal) => {
  const { findings: labels, tolerance = DEFAULT_TOLERANCE, from } = check;
  const review = from ? await attempt.read(from, "result") : attempt.answer;
  if (!review?.trim()) {
    return passUnless("findings", [
      { kind: "missing review", message: `There is no review in ${from ?? "the answer"}.` },
    ]);
  }

  const found = readFindings(review);
  const patterns = labels.flatMap((label) => label.matches ?? []);
  const counts = await countMatches(
    patterns,
    found.map(({ text }) => text),
    signal,
  );
  const says = (label: Label, index: number) => !label.matches || counts[patterns.indexOf(label.matches)]?.[index];
  const fits = labels.map((label) =>
    found.flatMap((finding, index) => (isAt(finding, label, tolerance) && says(label, index) ? [index] : [])),
  );
  const labelOf = pairUp(fits);

  const precision = found.length > 0 ? labelOf.size / found.length : Number(labels.length === 0);
  const recall = labels.length > 0 ? labelOf.size / labels.length : Number(found.length === 0);
  const f1 = labels.length + found.length > 0 ? (2 * labelOf.size) / (labels.length + found.length) : 1;
  const metrics = { precision, recall, f1 };
  const paired = new Set(labelOf.values());
  const missed = labels.filter((_, index) => !paired.has(index)).map(describe);
  const extra = found.filter((_, index) => !labelOf.has(index)).map(({ text }) => `"${text.slice(0, 100)}"`);
  const feedback = [
    `Found ${labelOf.size} of ${labels.length}, in ${found.length} reported.`,
    missed.length > 0 && `Missed: ${some(missed, 20)}.`,
    extra.length > 0 && `Not labelled: ${some(extra, 20)}.`,
  ];
  return {
    name: "findings",
    score: metrics[check.score ?? "f1"],
    feedback: feedback.filter(Boolean).join("\n"),
    metrics,
    failures: [
      ...(check.score === "precision" ? [] : missed).map((expected) => ({ kind: "missed finding", expected })),
      ...(check.score === "recall" ? [] : extra).map((got) => ({ kind: "false finding", expected: "none", got })),
    ],
  };
};

function isAt({ file = "", line }: ReviewFinding, label: Label, tolerance: number): boolean {
  const [said, wanted] = [file, label.file ?? file].map((path) => `/${path.replace(/^\.?\//, "")}`) as [string, string];
  if (!said.endsWith(wanted) && !wanted.endsWith(said)) return false;
  if (label.line === undefined) return true;
  return line !== undefined && line >= label.line - tolerance && line <= (label.endLine ?? label.line) + tolerance;
}

/** The most pairs in which no label or finding is used twice (augmenting paths). Maps each finding to its label. */
function pairUp(fits: number[][]): Map<number, number> {
  const labelOf = new Map<number, number>();
  const place = (label: number, tried: Set<number>): boolean =>
    (fits[label] ?? []).some((finding) => {
      if (tried.has(finding)) return false;
      const holder = labelOf.get(finding);
      tried.add(finding);
      if (holder !== undefined && !place(holder, tried)) return false;
      labelOf.set(finding, label);
      return true;
    });
  for (const label of fits.keys()) place(label, new Set());
  return labelOf;
}

const describe = ({ file, line, matches }: Label): string =>
  [[file, line].filter(Boolean).join(":"), matches && `/${matches}/`].filter(Boolean).join(" ");

interface ReviewFinding {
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
export function readFindings(review: string): ReviewFinding[] {
  const fenced = review.split("```").filter((_, index) => index % 2 === 1);
  for (const text of [review, ...fenced.filter((block) => /^json\s/.test(block)).reverse()]) {
    const list = listSchema.safeParse(jsonOf(text.replace(/^json\s/, ""))).data;
    if (list) return list.map((entry) => (typeof entry === "string" ? fromProse(entry) : fromFields(entry)));
  }
  return splitProse(review).map(fromProse);
}

function fromFields(entry: Record<string, unknown>): ReviewFinding {
  const text = Object.values(entry)
    .flat()
    .filter((value) => typeof value === "string")
    .join(" ");
  const file = entry.file ?? entry.path;
  const line = Number.parseInt(String(entry.line ?? entry.startLine ?? entry.start_line), 10);
  return typeof file === "string" && line > 0 ? { file, line, text } : fromProse(text);
}

function fromProse(text: string): ReviewFinding {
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
