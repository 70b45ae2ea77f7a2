import { describe, expect, test } from "vitest";
import { asAblation } from "../../src/bench/ablate.ts";
import { analyse } from "../../src/bench/analyse.ts";
import { joined } from "../../src/bench/compare.ts";
import { benchScreen } from "../../src/bench/report/text.ts";
import { benchSettingsSchema } from "../../src/domain/bench.ts";
import { analysed } from "./measured.ts";

const both = (trial, options = {}) => analysed({ base: trial, edit: trial }, options);

function compared(result) {
  const [before, after] = result.arms.map((arm) => ({ result, arm }));
  return analyse({ ...result, kind: "compare" }, joined(before, after), benchSettingsSchema.parse({}));
}

/** The exit code and screen of a bench, and of a comparison and an ablation of the same trials. */
const outputsOf = (result) =>
  [result, compared(result), asAblation({ ...result, kind: "ablate" })].map((one) => [
    one.exitCode,
    benchScreen(one).replace(/\s+/g, " "),
  ]);
const refusals = (reason) => Array(3).fill([2, expect.stringContaining(reason)]);

describe("trials that were never judged", () => {
  test.each([
    [{ cap: "seconds" }, "ran into its cap (caps.seconds)"],
    [{ ungraded: true, check: { name: "limits" } }, "failed before its checks (limits)"],
    [{ exitCode: 1 }, "had its agent exit with 1"],
    [{ check: { unrunnable: "no pytest" } }, "had a check that could not run (no pytest)"],
  ])("give no verdict when all have %o", (facts, cause) => {
    expect(outputsOf(both(() => ({ score: 0, ...facts })))).toEqual(refusals(`every trial ${cause}`));
  });

  test("rule out no loss", () => {
    const { exitCode, verdicts } = both((task) => (task === 0 ? {} : { score: 0, cap: "usd" }));
    expect([exitCode, verdicts[0].reasons.at(-1)]).toEqual([2, expect.stringContaining("27 of 30 pairs measured")]);
    expect(both((task) => (task > 0 ? {} : { score: 0, cap: "usd" })).exitCode).toBe(0);
  });

  test("are a regression if the candidate alone has them", () => {
    expect(analysed({ base: () => ({}), edit: () => ({ score: 0, cap: "seconds" }) }).exitCode).toBe(1);
  });
});

test("two arms that fail every trial give no verdict, and one that fixes them is an improvement", () => {
  expect(outputsOf(both(() => ({ score: 0 })))).toEqual(refusals("scored 0, so no loss could have shown"));
  expect(analysed({ base: () => ({ score: 0 }), edit: () => ({}) }).decision).toBe("improved");
});

describe("an edit", () => {
  const PATH = "skills/house/SKILL.md";
  const skill = (description, body) => ({ [PATH]: `---\ndescription: ${description}\n---\n${body}\n` });
  const seeing = (part, edit) =>
    both(() => ({ exposure: part ? { [PATH]: part } : {} }), { targets: { base: skill("Old", "Old"), edit } });

  test.each([
    ["a body that never loaded", "description", skill("Old", "New")],
    ["a description that was never listed", undefined, skill("New", "Old")],
    ["a removed skill that the baseline never had", undefined, {}],
  ])("to %s gives no verdict", (_name, part, edit) => {
    expect(outputsOf(seeing(part, edit))).toEqual(refusals(`reached no trial: the model never saw ${PATH}`));
  });

  test.each([
    ["a body that loaded", "text", skill("Old", "New")],
    ["a description that was listed", "description", skill("New", "Old")],
    ["a removed skill that was listed", "description", {}],
    ["a script of a skill that loaded", "text", { ...skill("Old", "Old"), "skills/house/run.sh": "true" }],
  ])("to %s is judged", (_name, part, edit) => {
    expect(seeing(part, edit).decision).toBe("no_regression");
  });

  test("of which a part reached no trial is judged, and that part is named", () => {
    const { exitCode, verdicts } = seeing("text", { ...skill("Old", "New"), "NOTES.md": "New" });
    expect([exitCode, verdicts[0].reasons.at(-1)]).toEqual([0, expect.stringContaining("never saw NOTES.md")]);
  });

  test("is judged when it cannot be known what the agent read", () => {
    expect(both(() => ({}), { targets: { edit: skill("New", "New") } }).decision).toBe("no_regression");
  });
});

test("each house rule is shown by arm, out of the trials that gave occasion for it", () => {
  const keeping = (rule) => (task) => ({ check: { name: "types", rule: task < 2 ? "no-occasion" : rule(task) } });
  const result = analysed({ base: keeping(() => "kept"), edit: keeping((task) => (task < 5 ? "broken" : "kept")) });
  expect(benchScreen(result)).toMatch(/types +base +24 of 24\n *types +edit +15 of 24/);
});
