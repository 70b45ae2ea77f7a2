import { stripVTControlCharacters } from "node:util";
import type { CheckFailure } from "../domain/check.ts";
import { clip } from "../domain/words.ts";

const MOST_CHARACTERS = 2 ** 19;
const MOST_LINE_CHARACTERS = 500;

/** pytest writes the escape character to its report as `#x1B`. */
export const withoutColour = (text: string): string => stripVTControlCharacters(text.replaceAll("#x1B[", "\x1b["));

/** Output in the form that the readers below take. Lines are bounded, as the agent's code may have printed them. */
export const readable = (output: string): string =>
  withoutColour(clip(output, MOST_CHARACTERS))
    .split(/\r?\n/)
    .map((line) => clip(line, MOST_LINE_CHARACTERS).trimEnd())
    .join("\n");

/** How test runners print a test that failed. */
const FAILED_TESTS = [
  /^(?:FAILED|ERROR) (?<test>\S+\.py\b.*?)(?: - (?<said>.*))?$/gm, // pytest
  /^(?:FAIL|ERROR): (?<test>.+)\n(?:(?!={70}).*\n){1,200}Traceback.*\n(?: .*\n){1,200}(?<said>.*)/gm, // unittest
  /^ FAIL {2}(?<test>.+)\n(?=(?: FAIL .*\n){0,50}(?<said>.*))/gm, // Vitest
  /^ {2}● (?!Console$)(?<test>.+)\n\n(?<said>(?:(?: {4}(?![ >]*\d+ \|).*)?\n){1,40})/gm, // Jest
  /^ *not ok \d+ - (?<test>.+)\n *---\n(?:.*\n){0,4}? *error: (?!'\d+ subtests? failed)(?=(?:(?! *stack:).*\n){1,40}? *name: '(?<type>\w+)'|)(?:\|-\n *)?(?<said>(?:(?! *stack:).*\n){1,40})/gm, // TAP
  /^ *✖ (?<test>.+) \([\d.]+ms\)\n(?<said>(?:(?: +[^ ✖✔].*)?\n){1,40})/gm, // node:test
  /^ *--- FAIL: (?<test>\S+) .*\n(?<said>(?: +\S+\.go:\d+: .*\n){1,20}|panic: .*)/gm, // go test
  /^=== (?:RUN|NAME|CONT) +(?<test>\S+)\n(?<said>(?: +\S+\.go:\d+: .*\n){1,20})(?=(?:.*\n){0,100}? *--- FAIL: \k<test> )/gm, // go test -v
  /^---- (?<test>\S+) stdout ----\n(?:.*\n){0,50}?thread .* panicked at .*\n(?<said>(?:.+\n?){1,3})/gm, // cargo test
];

/** The failed tests that a runner's output names, each once. */
export function failedTestsIn(text: string): CheckFailure[] {
  const found = matchesOf(FAILED_TESTS, text).map(({ test, type, said = "" }) => ({
    test,
    ...readErrorMessage(type ? `${type}: ${said.replace(/^(["'])(.*)\1/, "$2")}` : said),
  }));
  return [...new Map(found.map((failure) => [failure.test, failure])).values()];
}

/** How compilers, linters and formatters print a finding. One without a code is about formatting. */
const DIAGNOSTICS = [
  /\berror (?<kind>[A-Z]{2}\d{4,5}): (?<got>.+)/g, // tsc, dotnet
  /^error\[(?<kind>\w+)\]: (?<got>.+)/gm, // rustc
  /^(?:error|warning): (?<got>.+)\n +--> (?:.+\n){1,30}? += help: .*index\.html#(?<kind>\w+)/gm, // Clippy
  /^\S+:\d+(?::\d+)?: error: (?<got>.+?) +\[(?<kind>[\w-]+)\]$/gm, // mypy
  /:\d+:\d+ - error: (?<got>.+?)(?:\n {2}\u00a0.*){0,20}? \((?<kind>report\w+)\)$/gm, // Pyright
  /^\S+:\d+:\d+: (?<kind>[A-Z]{1,5}\d{3,4}):? (?:\[\*\] )?(?<got>.+)/gm, // Flake8, Pylint
  /^(?<kind>[A-Z]{1,5}\d{3,4}|[a-z-]+(?=: )(?<!error|warning|note|help)):? (?:\[\*\] )?(?<got>.+)\n +--> /gm, // Ruff
  /^ +\d+:\d+ +error +(?<got>\S.*?) {2,}(?<kind>[\w@/-]+)$/gm, // ESLint
  /^(?<got>\S+) (?<kind>(?:lint|assist)\/\S+|format|parse) [ A-Z]*━/gm, // Biome
  /^(?<got>\S+\.go:\d+:\d+: .+) \((?<kind>\w+)\)$/gm, // golangci-lint
  /^(?:\[warn\]|[Ww]ould reformat:?|Diff in) (?<got>\S+)(?: at line \d+:)?$/gm, // Prettier, Black, rustfmt
];

/** How they say that code does not parse or compile, where they have no code for it. */
const COMPILE_ERRORS = [
  /^\S+\.go:\d+:\d+: (?<got>.*[^)\n])$/gm, // go
  /^ *\S+\.\w+:\d+(?::\d+)?(?::| -) (?:fatal )?error: (?<got>.*[^\])\n])$(?!\n {2}\u00a0)/gm, // C, javac, Swift, Pyright
  /^(?:\[ERROR\] \S+:\[\d+,\d+\]|e: \S+\.kts?:\d+:\d+) (?<got>.+)/gm, // Maven, Kotlin
  /^(?: +\d+:\d+ +error +Parsing error|\[error\] \S+: SyntaxError): (?<got>.+)/gm, // ESLint, Prettier
];

/** The first finding under each of a tool's own rule or error codes. */
export function diagnosticsIn(text: string): CheckFailure[] {
  const found = new Map<string, CheckFailure>();
  const uncompiled = matchesOf(COMPILE_ERRORS, text).map(({ got }) => ({ kind: "compile error", got }));
  for (const { kind = "format", got } of [...matchesOf(DIAGNOSTICS, text), ...uncompiled]) {
    if (!found.has(kind)) found.set(kind, { kind, expected: "no error", got });
  }
  return [...found.values()];
}

/** What a command that failed says went wrong. Where its form is unknown, that is its most telling line. */
export function failuresIn(text: string): CheckFailure[] {
  const known = [...failedTestsIn(text), ...diagnosticsIn(text)];
  if (known.length > 0) return known;
  const lines = text.split("\n").filter((line) => /^\s*\w|^\W{1,4}\w/.test(line));
  const telling = [/^\s*[\w.]*(Error|Exception)\b.*: /, /error|fail|expected|assert/i]
    .map((pattern) => lines.find((line) => pattern.test(line)))
    .find(Boolean);
  return [readErrorMessage(telling ?? lines.at(-1) ?? "")];
}

const matchesOf = (patterns: RegExp[], text: string) =>
  patterns.flatMap((pattern) => [...text.matchAll(pattern)].map(({ groups = {} }) => groups));

const MOST_MESSAGE_CHARACTERS = 3000;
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
  const text = clip(whole.replace(GO_PLACE, "").trim(), MOST_MESSAGE_CHARACTERS);
  const { kind, said } = THROWN.exec(text)?.groups ?? {};
  const got = said || text.split("\n", 1)[0] || undefined;
  const sides = COMPARISONS.map((comparison) => comparison.exec(text)?.groups).find(Boolean);
  const isAssertion = !kind || ASSERTS.test(kind) || ASSERTS.test(text);
  if (sides && (isAssertion || kind === "Error")) return { kind: "assertion", ...sides };
  if (kind && !isAssertion) return { kind, got };
  return { kind: kind || ASSERTS.test(text) ? "assertion" : "failed", got };
}
