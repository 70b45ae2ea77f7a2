import { createTwoFilesPatch, diffLines } from "diff";
import { type Digest, digestOf, digestOfJson } from "./digest.ts";
import type { Targets } from "./targets.ts";

/** The new text of each added or changed target, and `null` for each removed one. */
export type Overlay = Readonly<Record<string, string | null>>;

/** In an overlay's folder, a file with this ending stands for the removal of the target that it is named after. */
export const REMOVED = ".removed";

export function withOverlay(targets: Targets, overlay: Overlay): Targets {
  const entries = Object.entries({ ...targets, ...overlay });
  return Object.fromEntries(entries.filter((entry): entry is [string, string] => entry[1] !== null));
}

export function overlayBetween(before: Targets, after: Targets): Overlay {
  const paths = Object.keys({ ...before, ...after }).sort();
  return Object.fromEntries(
    paths.filter((path) => before[path] !== after[path]).map((path) => [path, after[path] ?? null]),
  );
}

/** The digest of a target's bytes, or `null` where there is no such file. */
export const digestOfText = (text: string | null | undefined): Digest | null =>
  typeof text === "string" ? digestOf(text) : null;

/** Equal for overlays that differ only in spacing and in where they put their lines: the same idea, offered again. */
export function gistOf(targets: Targets, overlay: Overlay): Digest {
  const edits = Object.entries(overlay).map(([path, text]) => {
    const { added, removed } = changedLines(targets[path], text);
    return [path, [added, removed].map((runs) => runs.join(" ").trim().split(/\s+/))];
  });
  return digestOfJson(Object.fromEntries(edits));
}

/** Each run of lines that an edit adds, and each that it removes. */
export function changedLines(before = "", after: string | null): { added: string[]; removed: string[] } {
  const parts = diffLines(before, after ?? "", { ignoreNewlineAtEof: true });
  return {
    added: parts.filter((part) => part.added).map((part) => part.value),
    removed: parts.filter((part) => part.removed).map((part) => part.value),
  };
}

export function diffOf(targets: Targets, overlay: Overlay): string {
  return Object.entries(overlay)
    .map(([path, text]) => {
      const [from, to] = [path in targets ? `a/${path}` : "/dev/null", text === null ? "/dev/null" : `b/${path}`];
      const patch = createTwoFilesPatch(from, to, targets[path] ?? "", text ?? "", undefined, undefined, {
        context: 3,
      });
      return patch.slice(patch.indexOf("--- "));
    })
    .join("");
}
