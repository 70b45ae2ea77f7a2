import { expect, test } from "vitest";
import { benchScreen } from "../../src/bench/report/text.ts";
import { analysed } from "./measured.ts";

const arm = (rule) => (task, run) => ({ check: { name: "types", rule: rule(task, run) } });
const always = (state) => () => state;
const benchOf = (without, withText) =>
  analysed({ base: arm(without), told: arm(withText) }, { targets: { told: { "AGENTS.md": "Use types." } } });
const onTasks = (count, state) => (task) => (task < count ? state : "no-occasion");

test.each([
  ["needed", always("broken"), always("kept")],
  ["ignored", always("broken"), (task) => (task < 2 ? "kept" : "broken")],
  ["kept anyway", always("kept"), always("kept")],
  ["never applied", always("no-occasion"), always("no-occasion")],
  ["unclear", (task) => (task === 0 ? "broken" : "kept"), always("kept")],
  // However often they run, two tasks prove nothing.
  ["unclear", onTasks(2, "broken"), onTasks(2, "kept")],
  ["unclear", onTasks(2, "kept"), onTasks(2, "kept")],
])("a rule is found %s", (finding, without, withText) => {
  expect(benchOf(without, withText).rules).toMatchObject([{ name: "types", finding }]);
});

test("the screen gives a rule one row", () => {
  const screen = benchScreen(benchOf(onTasks(8, "broken"), onTasks(9, "kept")));
  expect(screen.match(/^ *types.*/gm)).toEqual([
    expect.stringMatching(/types +51 of 60 trials +27 of 27 +0 of 24 +needed: keep its text/),
  ]);
});
