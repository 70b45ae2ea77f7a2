import fc from "fast-check";
import { expect, test } from "vitest";
import { html } from "../../src/report/page/html.ts";
import { summaryOf } from "../../src/report/summary.ts";

const PIECES = [
  "`",
  "```",
  "`".repeat(300),
  "~~~",
  "\n",
  "\r",
  "\r\n",
  " ",
  "@someone",
  "<img src=x>",
  '"',
  "'",
  "&lt;",
];
const awkward = fc.array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 30 }).map((pieces) => pieces.join(""));

const summaryWith = (diff, flags) =>
  summaryOf({
    generation: { id: "0001", candidate: { idea: "" }, outcome: { decision: "keep_incumbent", spent: { trials: 3 } } },
    record: { decision: "keep_incumbent", simulated: true },
    ...{ carried: [], rules: flags.map((name) => ({ name })), expiresAt: "2030-01-01T00:00:00Z", diff, flags },
    edits: flags.map((title) => ({ id: "0001", title, rationale: title, evidence: title })),
    commands: {},
  });

/** The lines outside fences, by CommonMark's rules, with a fence counted up to 255 marks as cmark does. */
function liveLines(markdown) {
  let open = 0;
  return markdown.split(/\r\n|\r|\n/).filter((line) => {
    const [, marks = "", rest] = /^ {0,3}(`{3,})([^`]*)$/.exec(line) ?? [];
    if (open) {
      if (marks.length >= open && !rest.trim()) open = 0;
      return false;
    }
    open = Math.min(marks.length, 255);
    return !open;
  });
}

test("no diff, flag or edit changes what a summary says outside its fences", () => {
  const plain = liveLines(summaryWith("+a", ["b"]));
  expect(plain.join("\n")).toMatch(/simulated[\s\S]*For review[\s\S]*House rules/);
  fc.assert(
    fc.property(awkward, awkward, (diff, flag) => {
      expect(liveLines(summaryWith(diff, [flag]))).toEqual(plain);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("a summary fits a pull request's body, and says what it left out", () => {
  const summary = summaryWith("+\x07 long line\n".repeat(50_000), Array(5000).fill("AGENTS.md: new URL: x"));
  expect(summary.length).toBeLessThan(65_536);
  expect(summary.match(/characters are left out/g)).toHaveLength(4);
});

test("a value in a template brings no mark of its own, however it is nested", () => {
  fc.assert(
    fc.property(awkward, (text) => {
      const { source } = html`<p title="${text}">${[text, [html`<b>${text}</b>`]]}</p>`;
      expect(source.replace(/&#\d+;/g, "").replace(/[^<>"'&]/g, "")).toBe('<""><><><>');
    }),
    { seed: 1 },
  );
  expect(html`${"a\u202eb\x1b"}${0}${false}${undefined}`.source).toBe("a\\u202eb\\u001b0");
});
