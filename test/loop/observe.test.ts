import { expect, test } from "vitest";
import { gateResultOf, sightingsOf, voidCauseOf } from "../../src/loop/paired-test/observe.ts";

const incumbent = { targets: { "AGENTS.md": "One\nTwo\n" }, mirrors: [] };
const trial = { outcome: { score: 1, checks: [] }, usage: {}, exposure: { "AGENTS.md": "text" } };

test.each([
  ["One\nTwo\n\nThree\n", undefined, ["AGENTS.md"]],
  ["One\nTwo\n\nThree\n", 4, []],
  ["Zero\nOne\nTwo\n", 3, ["AGENTS.md"]],
])("the edit %j, where the text stopped at line %s, counts as a use of %j", (text, line, used) => {
  const sightings = sightingsOf(incumbent, { "AGENTS.md": text });
  const cutAt = line && { "AGENTS.md": line };
  expect(gateResultOf({ ...trial, cutAt }, { costMetric: "none" }, sightings).used).toEqual(used);
});

test.each([
  ["One\nNew\nTwo\n", []],
  ["One\nNew\nTwo\nLast\n", ["AGENTS.md"]],
])("the edit %j, where line 2 was left out, counts as a use of %j", (text, used) => {
  const sightings = sightingsOf(incumbent, { "AGENTS.md": text });
  const gaps = { "AGENTS.md": [[2, 2]] };
  expect(gateResultOf({ ...trial, gaps }, { costMetric: "none" }, sightings).used).toEqual(used);
});

test("a refusal that the agent could have provoked earns no free rerun", () => {
  const refused = (usage) => voidCauseOf({ outcome: { kind: "fault", cause: "config", message: "" }, usage });
  expect([refused({}), refused({ turns: 3 })]).toEqual(["interrupted", "fault"]);
});
