import { formatPatch, OMIT_HEADERS, type StructuredPatch, type StructuredPatchHunk, structuredPatch } from "diff";
import type { Change } from "../domain/trial.ts";
import { gitQuoted, yieldIfBusy } from "./files.ts";

/** One version of a path. A link's `text` is its target. */
export interface FileVersion {
  kind: Change["kind"];
  mode: string;
  text?: string;
}

export interface FileDifference {
  path: string;
  before?: FileVersion;
  after?: FileVersion;
}

/** Up to this many changed lines, a file is compared at once. Beyond, in steps that let the event loop turn. */
const QUICK_EDITS = 200;
/** For all files of a trial. When it is used up, a file that was changed heavily counts as rewritten. */
const SLOW_MS = 10_000;

/** In git's format, so that `git apply` takes the text files. */
export async function unifiedDiff(changes: FileDifference[]): Promise<{ patch: string; linesChanged: number }> {
  const deadline = Date.now() + SLOW_MS;
  let patch = "";
  let linesChanged = 0;
  for (const change of changes.flatMap(splitByType)) {
    await yieldIfBusy();
    const { path, before, after } = change;
    const [a, b] = [gitQuoted(`a/${path}`), gitQuoted(`b/${path}`)];
    const [from, to] = [before ? a : "/dev/null", after ? b : "/dev/null"];
    patch += `diff --git ${a} ${b}\n${modeLines(change)}`;
    const [old, now] = [before ? before.text : "", after ? after.text : ""];
    if (old === undefined || now === undefined) patch += `Binary files ${from} and ${to} differ\n`;
    else if (old !== now) {
      const hunks = await hunksOf(old, now, deadline);
      // The library's own headers would garble a file name that is not UTF-8.
      patch += `--- ${from}\n+++ ${to}\n${formatPatch({ hunks } as StructuredPatch, OMIT_HEADERS)}`;
      linesChanged += hunks.flatMap(({ lines }) => lines).filter((line) => line[0] === "+" || line[0] === "-").length;
    }
  }
  return { patch, linesChanged };
}

/** A file that becomes a link is, to git, a deletion and an addition. */
function splitByType(change: FileDifference): FileDifference[] {
  const { path, before, after } = change;
  if (!before || !after || (before.kind === "link") === (after.kind === "link")) return [change];
  return [
    { path, before },
    { path, after },
  ];
}

function modeLines({ before, after }: FileDifference): string {
  if (!before) return `new file mode ${after?.mode}\n`;
  if (!after) return `deleted file mode ${before.mode}\n`;
  return before.mode === after.mode ? "" : `old mode ${before.mode}\nnew mode ${after.mode}\n`;
}

async function hunksOf(old: string, now: string, deadline: number): Promise<StructuredPatchHunk[]> {
  if (old === "" || now === "") return [rewrite(old, now)];
  const timeout = deadline - Date.now();
  const slowly = (callback: (patch: StructuredPatch | undefined) => void) =>
    structuredPatch("", "", old, now, "", "", { context: 3, timeout, callback });
  const quick = structuredPatch("", "", old, now, "", "", { context: 3, maxEditLength: QUICK_EDITS });
  const found = quick ?? (timeout > 0 ? await new Promise(slowly) : undefined);
  return found?.hunks ?? [rewrite(old, now)];
}

function rewrite(old: string, now: string): StructuredPatchHunk {
  const linesOf = (text: string): string[] => (text === "" ? [] : text.replace(/\n$/, "").split("\n"));
  const signed = (sign: string, text: string): string[] =>
    linesOf(text)
      .map((line) => sign + line)
      .concat(text === "" || text.endsWith("\n") ? [] : ["\\ No newline at end of file"]);
  const lines = signed("-", old).concat(signed("+", now));
  return { oldStart: 1, oldLines: linesOf(old).length, newStart: 1, newLines: linesOf(now).length, lines };
}
