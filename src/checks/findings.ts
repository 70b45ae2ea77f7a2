import type { CheckOf } from "../domain/check.ts";
import { some } from "../domain/words.ts";
import { type Grader, passUnless } from "./grader.ts";
import { countMatches } from "./regex.ts";
import { type Finding, readFindings } from "./review.ts";

type Label = CheckOf<"findings">["findings"][number];

const DEFAULT_TOLERANCE = 3;

export const checkFindings: Grader<"findings"> = async (check, attempt, signal) => {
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

function isAt({ file = "", line }: Finding, label: Label, tolerance: number): boolean {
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
