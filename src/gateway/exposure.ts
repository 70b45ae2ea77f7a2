import { splitFrontMatter } from "../domain/front-matter.ts";
import type { Targets } from "../domain/targets.ts";
import type { TrialResult } from "../domain/trial.ts";

type SeenTargets = NonNullable<TrialResult["exposure"]>;

const PROBES = 12;
/** Agents cut long descriptions and long lines short. */
const PROBE_LENGTH = 60;
const TELLING_LENGTH = 16;
/** Fewer missing lines in a row may be ones that the agent reworded, and are no gap. */
const GAP_LINES = 10;
// Agents take front matter that is not valid YAML, such as a description with a colon in it.
const DESCRIPTION = /^description:(.*(?:\r?\n(?!\S).*)*)/m;
/** Claude Code leaves comments out of instruction files. */
const COMMENT = /<!--[\s\S]*?(?:-->|$)/g;
/** Claude Code fills these in before it sends a skill, and Gemini CLI puts a file in place of its import. */
const FILLED_IN = /\$(ARGUMENTS|\d|\{CLAUDE)|!`|^\s*@/;

export interface ExposureWatch {
  read(strings: string[]): void;
  seen(): SeenTargets;
  /** For each target whose text was seen but not to its end, the number of the first line that was missing. */
  cutAt(): TrialResult["cutAt"];
  /** The passages that were missing from the middle of such a text. Codex leaves them out of a long tool output. */
  gaps(): TrialResult["gaps"];
}

/**
 * Finds which targets reach the model. Text counts once half of its opening lines have been seen. They are looked
 * for one by one, and by letters and digits alone, so that line numbers, escapes and line ends do not matter.
 */
export function watchExposure(targets: Targets): ExposureWatch {
  const seen: SeenTargets = {};
  let watched: ReturnType<typeof probesOf> | undefined;
  // Each request repeats the one before it.
  let scanned = new Set<string>();
  return {
    read(strings) {
      watched = (watched ?? probesOf(targets)).filter(
        ({ path, tail, skipped }) => seen[path] !== "text" || tail.length + skipped.length > 0,
      );
      if (watched.length === 0) return;
      const fresh = essence(strings.filter((string) => !scanned.has(string)).join(" "));
      scanned = new Set(strings);
      for (const target of watched) {
        if (target.description && fresh.includes(target.description)) seen[target.path] ??= "description";
        target.unseen = target.unseen.filter((line) => !fresh.includes(line));
        if (weightOf(target.unseen) < target.weight / 2) seen[target.path] = "text";
        if (seen[target.path] === "text") Object.assign(target, stillMissing(target, fresh));
      }
    },
    seen: () => seen,
    cutAt() {
      const cuts = (watched ?? []).flatMap(({ path, tail: [first] }) =>
        first && seen[path] === "text" ? [[path, first.number]] : [],
      );
      return cuts.length > 0 ? Object.fromEntries(cuts) : undefined;
    },
    gaps() {
      const gaps = (watched ?? []).flatMap(({ path, skipped }) =>
        skipped.length > 0 ? [[path, skipped.map((run) => [run[0]?.number, run.at(-1)?.number])]] : [],
      );
      return gaps.length > 0 ? Object.fromEntries(gaps) : undefined;
    },
  };
}

/** The last letters and digits of a line, so that a cut in the middle of a long one is found too. */
interface LineEnding {
  number: number;
  text: string;
}

interface MissingText {
  /** What follows the last line that was sent. */
  tail: LineEnding[];
  /** The long runs of missing lines before that. */
  skipped: LineEnding[][];
}

function stillMissing({ tail, skipped }: MissingText, sent: string): MissingText {
  const runs = [...skipped, tail].flatMap((lines) => runsMissingFrom(sent, lines));
  return { tail: runs.pop() ?? [], skipped: runs.filter((run) => run.length >= GAP_LINES) };
}

/** Splits `lines` at each that `sent` holds. To find a short line proves nothing, as it may be from elsewhere. */
function runsMissingFrom(sent: string, lines: LineEnding[]): LineEnding[][] {
  const runs: LineEnding[][] = [[]];
  for (const line of lines) {
    if (!sent.includes(line.text)) runs.at(-1)?.push(line);
    else if (line.text.length >= TELLING_LENGTH) runs.push([]);
  }
  return runs;
}

function endingsOf(content: string): LineEnding[] {
  const blank = (text: string): string => text.replace(/[^\n]+/g, "\0");
  const { body } = splitFrontMatter(content.trimStart());
  const shown = blank(content.slice(0, content.length - body.length)) + body.replace(COMMENT, blank);
  const numbers = new Map<string, number>();
  for (const [at, line] of shown.split("\n").entries()) {
    const text = essence(line.slice(line.lastIndexOf("\0") + 1)).slice(-PROBE_LENGTH);
    // Only the first of equal lines can be told from the others.
    if (text && !FILLED_IN.test(line) && !numbers.has(text)) numbers.set(text, at + 1);
  }
  return [...numbers].map(([text, number]) => ({ text, number }));
}

/** A target of front matter and comments alone can never be seen as text. */
export const hasText = (content: string): boolean => partsOf(content).lines.length > 0;

/** Whether to see this much of a target is more than chance: any prompt may hold "Rules" or "Be brief". */
export function isTelling(content: string, part: SeenTargets[string]): boolean {
  const { description, lines } = partsOf(content);
  return (part === "text" ? weightOf(lines.slice(0, PROBES)) : description.length) >= TELLING_LENGTH;
}

function probesOf(targets: Targets) {
  const read = Object.entries(targets).map(([path, content]) => ({ path, content, ...partsOf(content) }));
  // A line that several targets hold says nothing of which one was loaded. Exact copies count as one.
  const holders = new Map<string, number>();
  for (const { lines } of new Map(read.map((target) => [target.lines.join(), target])).values()) {
    for (const line of lines) holders.set(line, (holders.get(line) ?? 0) + 1);
  }
  return read.map(({ path, content, description, lines }) => {
    const own = lines.filter((line) => holders.get(line) === 1 && !description.includes(line));
    const unseen = (own.length > 0 ? own : lines).slice(0, PROBES);
    const missing: MissingText = { tail: endingsOf(content), skipped: [] };
    return { path, description: description.slice(0, PROBE_LENGTH), unseen, weight: weightOf(unseen), ...missing };
  });
}

function partsOf(content: string): { description: string; lines: string[] } {
  const { header = "", body } = splitFrontMatter(content.trimStart());
  const shown = body.replace(COMMENT, "\n");
  const lines = shown.split("\n").map((line) => essence(line).slice(0, PROBE_LENGTH));
  const description = essence(DESCRIPTION.exec(header)?.[1] ?? "");
  return { description, lines: [...new Set(lines.filter(Boolean))] };
}

const weightOf = (lines: string[]): number => lines.join("").length;

const essence = (source: string): string =>
  source
    .replace(/\\u([\da-f]{4})/gi, (_escape, code) => String.fromCharCode(Number.parseInt(code, 16)))
    .replace(/\\[nrt]|&#?\w{2,6};/g, "")
    .replace(/[^\p{L}\p{N}]+/gu, "");
