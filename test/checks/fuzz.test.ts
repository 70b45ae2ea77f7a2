import fc from "fast-check";
import { expect, test } from "vitest";
import { readJunit } from "../../src/checks/junit.ts";
import { readFindings } from "../../src/checks/kinds/findings.ts";
import { failuresIn, readable } from "../../src/checks/output.ts";
import { unifiedDiff } from "../../src/workspace/patch.ts";
import { scoreOf } from "./attempt.ts";

const seeded = { seed: 5, numRuns: 300 };
const textOf = (...pieces) => fc.array(fc.constantFrom(...pieces), { maxLength: 14 }).map((parts) => parts.join(""));

test("an added line is found in its own file, whatever surrounds it in the diff", async () => {
  const text = textOf("\n", "\n", "\r", "\f", "-- a/x", "++ b/x", "@@ -1 +1 @@", "\\ No", "diff --git a/x b/x", " ");
  const name = fc.constantFrom("a b", 'q"x', "é", "t\tb", "b/x");
  const side = (held) => ({ kind: "text", mode: "100644", text: held });
  const property = fc.asyncProperty(text, text, text, name, async (old, now, other, path) => {
    const { patch } = await unifiedDiff([
      { path: "other", before: side(old), after: side(other) },
      { path: `dir/${path}`, before: side(old), after: side(`${now}MARK${other}`) },
    ]);
    expect(await scoreOf({ in: "diff", file: "dir/**", contains: "MARK" }, { patch })).toBe(1);
    expect(await scoreOf({ in: "diff", file: "other", contains: "MARK" }, { patch })).toBe(0);
  });
  await fc.assert(property, seeded);
});

test("no report or review makes its reader throw", () => {
  const xml = textOf(
    "<testsuite>",
    '<testcase name="&#x110000;&a;"',
    "/>",
    ">",
    "</testcase>",
    "<![CDATA[",
    "<!DOCTYPE [",
    "<",
  );
  const review = textOf("```json\n", "```", "[", "]", "{}", '{"file":1}', "null", ",", "a.ts:", "7", "- ", "\n");
  const property = fc.property(xml, review, (report, answer) => {
    expect(readJunit(report).every(({ names }) => names.length > 0)).toBe(true);
    expect(readFindings(answer).every(({ text }) => typeof text === "string")).toBe(true);
  });
  fc.assert(property, seeded);
});

test("no output keeps its readers busy for long", () => {
  const pieces = [
    " ",
    "\n",
    "\x1b[;",
    "assert ",
    "expected a",
    "got ",
    "a:1:1 - error: ",
    "  1:1 error a ",
    "not ok 1 - a\n---\n",
  ];
  const start = process.cpuUsage();
  for (const piece of pieces) {
    for (const line of [piece.repeat(400), `FAILED a.py - ${piece.repeat(40)}\n`]) {
      expect(failuresIn(readable(line.repeat(2 ** 19 / line.length)))).not.toEqual([]);
    }
  }
  expect(process.cpuUsage(start).user / 1e6).toBeLessThan(5);
});
