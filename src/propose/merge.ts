import { diffLines } from "diff";
import type { Overlay } from "../domain/overlay.ts";
import type { Targets } from "../domain/targets.ts";
import { withLineEnd } from "../domain/words.ts";

/** Puts `text` in place of the base's characters from `start` to `end`. */
interface Edit {
  start: number;
  end: number;
  text: string;
}

/** Both overlays' edits together, or nothing if they change the same lines. */
export function mergeOverlays(targets: Targets, first: Overlay, second: Overlay): Overlay | undefined {
  const merged = { ...first };
  for (const [path, theirs] of Object.entries(second)) {
    const ours = first[path];
    if (ours === undefined || ours === theirs) {
      merged[path] = theirs;
      continue;
    }
    const text = ours !== null && theirs !== null && mergeTexts(targets[path] ?? "", ours, theirs);
    if (!text) return undefined;
    merged[path] = text;
  }
  return merged;
}

function mergeTexts(given: string, ours: string, theirs: string): string | undefined {
  // Without its line end, the last line would be changed by every edit that adds to the file.
  const end = given.includes("\r\n") ? "\r\n" : "\n";
  const base = withLineEnd(given, end);
  const all = [ours, theirs].flatMap((text) => editsOf(base, withLineEnd(text, end)));
  const edits = [...new Map(all.map((edit) => [JSON.stringify(edit), edit])).values()];
  let [text, at] = ["", 0];
  for (const edit of edits.sort((a, b) => a.start - b.start || a.end - b.end)) {
    if (edit.start < at) return undefined;
    text += base.slice(at, edit.start) + edit.text;
    at = edit.end;
  }
  return text + base.slice(at);
}

function editsOf(base: string, changed: string): Edit[] {
  const edits: Edit[] = [];
  let at = 0;
  for (const { added, removed, value } of diffLines(base, changed)) {
    const end = added ? at : at + value.length;
    if (added || removed) {
      const edit = edits.at(-1)?.end === at ? edits.pop() : undefined;
      edits.push({ start: edit?.start ?? at, end, text: (edit?.text ?? "") + (added ? value : "") });
    }
    at = end;
  }
  return edits;
}
