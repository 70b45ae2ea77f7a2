import type { CheckFailure } from "../domain/check.ts";
import { clip } from "../domain/words.ts";

const MOST_CHARACTERS = 3000;
const THROWN = /\b(?<kind>(?:[A-Z]\w{0,60})?(?:Error|Exception))(?: \[\w+\])?: ?(?<said>.*)/;
const GO_PLACE = /^ *\S{1,200}\.go:\d+: /gm;
const ASSERTS = /^Assertion|^assert|^expect\(|^Failed: /;

/** How test libraries print the two sides of a comparison. */
const COMPARISONS = [
  /^\s*actual: (?<got>.+?),?\n\s*expected: (?<expected>.+?),?$/m, // node:assert
  /^\s*[Ee]xpected[\w ]{0,20}: (?<expected>.+)\n\s*(?:actual|Received[\w ]{0,20}): +(?<got>.+)/m, // Jest, TAP
  /^\s*\+ Received.*\n(?:.*\n){1,30}? *- +(?<expected>.+?),?\n *\+ +(?<got>.+?),?$/m, // Jest's diff
  /^\s*left: (?<got>.+)\n\s*right: (?<expected>.+)/m, // Rust
  /\bassert (?<got>.+?) (?:==|is(?! not)) (?<expected>.+)/, // pytest
  /\bexpected (?<got>.+?) to (?:be|(?:deeply |strictly )?equal) (?<expected>.+?)(?: \/\/ .*)?$/m, // Vitest, Chai
  /\bexpected: ?<(?<expected>.*)> but was: ?<(?<got>.*)>/, // JUnit
  /(?:\bgot:?| =) (?<got>.+?)[,;]? want:? (?<expected>.+)/, // Go
  /^AssertionError: (?:\w+ differ: )?(?<got>.+?) != (?<expected>.+)/m, // unittest
];

/** The facts in what a test runner says of one failure. */
export function readErrorMessage(whole: string): CheckFailure {
  const text = clip(whole.replace(GO_PLACE, "").trim(), MOST_CHARACTERS);
  const { kind, said } = THROWN.exec(text)?.groups ?? {};
  const got = said || text.split("\n", 1)[0] || undefined;
  const sides = COMPARISONS.map((comparison) => comparison.exec(text)?.groups).find(Boolean);
  const isAssertion = !kind || ASSERTS.test(kind) || ASSERTS.test(text);
  if (sides && (isAssertion || kind === "Error")) return { kind: "assertion", ...sides };
  if (kind && !isAssertion) return { kind, got };
  return { kind: kind || ASSERTS.test(text) ? "assertion" : "failed", got };
}
