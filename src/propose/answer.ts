import type { Overlay } from "../domain/overlay.ts";
import type { Targets } from "../domain/targets.ts";
import { clip, withLineEnd } from "../domain/words.ts";

/** What a proposer said and did, before any rule for an overlay has been checked. */
export interface ProposerAnswer {
  text: string;
  edits: Overlay;
  /** Why some of what it meant to change is not in `edits`. */
  problems: string[];
}

/** A passage ends before the next edit, so that one left open cannot swallow it. */
const PASSAGE = "((?:(?!<edit path=).)*?)";
const EDIT = new RegExp(
  `<edit path=["']?([^"'>\\n]+)["']?>\\s*(?:<old>${PASSAGE}</old>\\s*)?(?:<new>${PASSAGE}</new>\\s*)?</edit>`,
  "gs",
);

/** Reads the edits that a proposer without tools spells out. In the text, each gives way to what it says. */
export function editsIn(answer: string, targets: Targets): ProposerAnswer {
  const files = new Map(Object.entries(targets));
  const edits = new Map<string, string | null>();
  const problems: string[] = [];
  const text = answer.replace(EDIT, (_edit, path: string, old = "", fresh = "") => {
    const after = edited(files.get(path) ?? "", old.trim(), fresh.trim());
    if (after === undefined) problems.push(`${path} must hold this passage exactly once: ${clip(old.trim(), 200)}`);
    else {
      files.set(path, after);
      edits.set(path, after.trim() ? after : null);
    }
    return `${fresh.trim() || `Delete: ${old.trim()}`}\n`;
  });
  if (text === answer || text.includes("<edit path="))
    problems.push("The answer must spell out each edit in the form that was asked for.");
  return { text: text.replace(/^\s*```\w*\s*\n/, ""), edits: Object.fromEntries(edits), problems };
}

function edited(text: string, old: string, fresh: string): string | undefined {
  if (!old) return fresh ? `${withLineEnd(text)}${fresh}\n` : text;
  const parts = text.split(text.includes(old) ? old : old.replaceAll("\n", "\r\n"));
  const [before = "", after = ""] = parts;
  if (parts.length !== 2) return undefined;
  // A deleted line takes its line end with it.
  return before + fresh + (!fresh && /(^|\n)$/.test(before) ? after.replace(/^\r?\n/, "") : after);
}
