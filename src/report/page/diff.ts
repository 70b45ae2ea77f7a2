import { clip, plural } from "../../domain/words.ts";
import { html, type Markup } from "./markup.ts";
import { cutNote, note, scroller } from "./parts.ts";

const KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };

/** A unified diff in colour. Every line stays as it is written, so one that mimics a header hides nothing. */
export function diffView(label: string, diff: string, most = 300_000): Markup {
  const lines = clip(diff, most).replace(/\n$/, "").split(/\r?\n/);
  const startsFile = (at: number): boolean => /^--- .*\n\+\+\+ .*\n@@ /.test(lines.slice(at, at + 3).join("\n"));
  const runs: { kind: string; lines: string[] }[] = [];
  for (const [at, line] of lines.entries()) {
    const kind =
      line.startsWith("diff ") || startsFile(at) || startsFile(at - 1) ? "file" : (KINDS[line.charAt(0)] ?? "same");
    if (runs.at(-1)?.kind !== kind) runs.push({ kind, lines: [] });
    runs.at(-1)?.lines.push(line);
  }
  const spans = runs.map(({ kind, lines }) => html`<span class="${kind}">${lines.join("\n")}</span>`);
  const count = (wanted: string): number => runs.flatMap(({ kind, lines }) => (kind === wanted ? lines : [])).length;
  // A box that scrolls can look whole, so it says how much it holds.
  const size = note(`${plural(count("added"), "line")} added, ${count("removed")} removed.`);
  return html`${scroller(label, html`<pre class="diff">${spans}</pre>`)}${cutNote(diff, most) || size}`;
}
