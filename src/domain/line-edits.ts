import type { Candidate } from "./candidate.ts";
import { withOverlay } from "./overlay.ts";
import type { Targets } from "./targets.ts";

/** One line that a candidate adds or removes. It can be recognised after the rest of its file has changed. */
export type LineEdit =
  | { kind: "added" | "removed"; path: string; line: string }
  /** Only the order or the spacing of the file's lines changed, so its whole text stands for the edit. */
  | { kind: "rearranged"; path: string; text: string | null };

export const plainLine = (line: string): string => line.trim().replace(/\s+/g, " ").toLowerCase();

const linesOf = (text?: string | null): Set<string> => new Set(text?.split("\n").map(plainLine).filter(Boolean));

export function lineEditsOf({ base, overlay }: Candidate): LineEdit[] {
  return Object.entries(overlay).flatMap(([path, text]): LineEdit[] => {
    const [before, after] = [linesOf(base[path]), linesOf(text)];
    const edits = [
      ...[...after].filter((line) => !before.has(line)).map((line) => ({ kind: "added" as const, path, line })),
      ...[...before].filter((line) => !after.has(line)).map((line) => ({ kind: "removed" as const, path, line })),
    ];
    return edits.length > 0 ? edits : [{ kind: "rearranged", path, text }];
  });
}

/** Those of the edits that the targets do not hold. */
export function missingFrom(targets: Targets, edits: LineEdit[]): LineEdit[] {
  const lines = new Map([...new Set(edits.map(({ path }) => path))].map((path) => [path, linesOf(targets[path])]));
  return edits.filter((edit) =>
    edit.kind === "rearranged"
      ? (targets[edit.path] ?? null) !== edit.text
      : lines.get(edit.path)?.has(edit.line) !== (edit.kind === "added"),
  );
}

/** Whether a candidate brings back all the lines that `edits` add or, if they add none, all that they remove. */
export function repeats({ base, overlay }: Candidate, edits: LineEdit[]): boolean {
  const added = edits.filter(({ kind }) => kind === "added");
  const missing = missingFrom(base, added.length > 0 ? added : edits);
  if (missing.length === 0 || missingFrom(withOverlay(base, overlay), missing).length > 0) return false;
  const own = lineEditsOf({ base, overlay });
  return !missing.some((edit) => own.some((other) => rewords(other, edit)));
}

/** An added line that keeps most of a removed line's words changes that line, and does not remove it. */
function rewords(added: LineEdit, removed: LineEdit): boolean {
  if (added.kind !== "added" || removed.kind !== "removed" || added.path !== removed.path) return false;
  const [before, after] = [wordsOf(removed.line), wordsOf(added.line)];
  return before.filter((word) => after.includes(word)).length > before.length / 2;
}

const wordsOf = (line: string): string[] => line.match(/[\p{L}\p{N}]+/gu) ?? [];
