import { expect, test } from "vitest";
import { gateResultOf, sightingsOf } from "../../src/loop/paired-test/observe.ts";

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
