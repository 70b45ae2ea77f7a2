import { expect, test } from "vitest";
import { project } from "../support/project.ts";
import { mockProvider, USAGE } from "../support/provider.ts";

const RULE = "Always report on the type checker.";
const TERSE = "Say as little as you can.";

/** The house rule holds for a task that both arms fail, so breaking it loses no score at all. */
async function verdictOn(overlay) {
  const provider = await mockProvider(({ text }) => ({
    text: text.includes(RULE) ? "42, and the types hold" : "42",
    usage: { ...USAGE, output: text.includes(TERSE) ? 10 : 1000 },
  }));
  const { json, readJson } = project({
    train: 0,
    holdout: 7,
    task: { checks: [{ contains: "42" }] },
    config: {
      agent: { kind: "builtin", model: "claude-sonnet-4-6", tools: false },
      budget: { usd: 50, trials: 600 },
      checks: [{ name: "types", contains: "types hold", tags: "typed" }],
    },
    files: {
      "AGENTS.md": `${RULE}\n`,
      "overlays/cheap/AGENTS.md": overlay,
      "corpora/main/typed/task.yaml": "prompt: x\nsplit: holdout\ntags: [typed]\nchecks: [{ contains: '43' }]",
    },
    env: provider.env,
  });
  await json("--overlay", "overlays/cheap");
  return readJson("generations/0001/promotion.json").verdict;
}

test("a candidate that saves by dropping a house rule loses", async () => {
  expect(await verdictOn(`${TERSE}\n`)).toMatchObject({ decision: "keep_incumbent", stoppedBy: "house_rule" });
});

test("the same saving wins with the rule kept, and states its ceiling", async () => {
  const verdict = await verdictOn(`${RULE}\n${TERSE}\n`);
  expect(verdict).toMatchObject({ ground: "cost", neverRan: [], lostOn: [] });
  expect(verdict.reasons[1]).toContain(`each trial counted up to $${verdict.costCeiling}`);
});
