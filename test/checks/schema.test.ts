import { expect, test } from "vitest";
import { z } from "zod";
import { needsJudge } from "../../src/checks/grade.ts";
import { checkSchema, kindOf } from "../../src/domain/check.ts";
import { parseInput } from "../../src/domain/parse.ts";
import { parseYaml } from "../../src/store/yaml.ts";

function parse(text) {
  const { value, locate } = parseYaml(text, "task.yaml");
  return parseInput(z.array(checkSchema), value, locate);
}

test.each([
  ["- run: sh check.sh", "command"],
  ["- { run: pytest, contains: ok }", "command"],
  ["- { run: pytest, tests: [a] }", "tests"],
  ["- answer: 42", "answer"],
  ["- { file: a.md, matches: x }", "pattern"],
  ["- unchanged: a", "files"],
  ["- keepTests: true", "keepTests"],
  ["- maxAddedDependencies: 0", "dependencies"],
  ["- { step: { skill: a }, before: edit }", "order"],
  ["- skill: a", "skill"],
  ["- findings: []", "findings"],
  ["- rubric: It is clear.", "rubric"],
])("%s is a check of the kind %s, and parses again to the same", (text, kind) => {
  const [check] = parse(text);
  expect(kindOf(check)).toBe(kind);
  expect(checkSchema.parse(JSON.parse(JSON.stringify(check)))).toEqual(check);
  expect(needsJudge([check])).toBe(kind === "rubric");
});

test.each([
  ["- runs: x", 'task.yaml:1: [0]: unknown check "runs" (did you mean "run"?)'],
  ["- rubrik: x", 'did you mean "rubric"?'],
  ["- command: x", 'write it as "run"'],
  ["- run: x\n  timout: 3", 'task.yaml:2: [0]: unknown key "timout" (did you mean "timeout"?)'],
  ["- run: x\n  exit_code: 3", 'did you mean "exitCode"?'],
  ["- sh check.sh", "expected a check, such as `- run: sh check.sh`"],
  ["- tests: [a]", "[0].run: is missing"],
  ["- matches: '('", "Invalid regular expression"],
  ["- { step: { run: '(' } }", "Invalid regular expression"],
  ["- { run: x, own: true, weight: 1 }", "cannot carry weight"],
  ["- { in: diff, file: a }", "needs contains"],
  ["- unchanged: []", "is empty"],
  ["- unchanged:", "is empty"],
  ["- contains:", "is empty"],
  ["- { run: x, reward: /logs/reward.txt }", "under /tmp"],
])("%j is refused with one line", (text, message) => {
  expect(() => parse(text)).toThrow(message);
  expect(() => parse(text)).toThrow(/^[^\n]+$/);
});

test("a number keeps the digits that were typed", () => {
  expect(parse("- answer: 1.10\n- contains: [007, 1.0]")).toEqual([{ answer: ["1.10"] }, { contains: ["007", "1.0"] }]);
});
