import { appendFileSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openLedger } from "../../src/store/ledger.ts";
import { modelProject, pathWith } from "./support.ts";

test("it quotes with no key, agent or sandbox, and prices the proposer as its own model", async () => {
  const { json, provider, home } = await modelProject({
    config: {
      agent: { kind: "claude-code", model: "cheap" },
      proposer: { kind: "claude-code", model: "dear" },
      prices: { cheap: { input: 0, output: 25 }, dear: { input: 0, output: 250 } },
    },
    env: { PATH: pathWith(), ANTHROPIC_API_KEY: "" },
  });
  const plan = await json("plan", "--generations", "3", "--budget", "409", "--workers", "8");
  expect(plan).toMatchObject({ workers: 8, trial: { usd: 1, measured: 0 }, affordable: 382, campaign: { judged: 0 } });
  const { typical } = plan.edit;
  expect(typical.usd).toBe(typical.trials - 1 + 10);
  // The one train task runs once, and a generation need have no test.
  expect(plan.run.untested.trials).toBe(1 + 3 * typical.trials);
  expect(plan.run.tested.usd).toBe(plan.run.untested.usd + plan.good.typical.trials);
  expect(plan.good.gain).toBe(0.12);
  expect(plan.month).toMatchObject({ nights: 30, generations: 3, measuredTasks: 0 });
  for (const { usd, trials } of plan.month.cases) expect(usd.high).toBeGreaterThan(trials.high);
  expect(plan.notes).toEqual([expect.stringContaining("no earlier trial")]);
  expect(provider.requests).toEqual([]);
  expect(existsSync(join(home, "evidence/spend"))).toBe(false);
});

test("it goes by earlier trials, and by what is left of the month", async () => {
  const budget = { usd: 100, monthlyUsd: 50, trials: 2 };
  const { json, evolve, home, trials } = await modelProject({
    config: { budget, proposer: { kind: "builtin", model: "claude-opus-4-6" } },
  });
  await json("run");
  const { usage } = trials().find(({ role }) => role === "agent");
  const ledger = await openLedger(join(home, "evidence/spend"), { run: "other", budget });
  await (await ledger.hold("trial", 1, new AbortController().signal)).settle(50);
  await ledger.close();

  const plan = await json("plan");
  expect(plan).toMatchObject({ trial: { usd: usage.usd, measured: 1 }, affordable: 0, limit: { key: "monthlyUsd" } });
  const proposal = trials().find(({ role }) => role === "proposer");
  const { typical } = plan.edit;
  expect(typical.usd).toBeCloseTo((typical.trials - 1) * usage.usd + proposal.usage.usd, 9);
  expect(plan.detectableGain).toBeUndefined();
  expect((await evolve("plan")).stdout).toMatch(
    /\$0.00 left of budget.monthlyUsd.*too small for a verdict.*A month of 30 nights/s,
  );

  expect(plan.sample.trials).toBe(0);
  appendFileSync(join(home, "evolve.yaml"), "\nchecks: [{ changed: CHANGELOG.md }]\n");
  expect(await json("plan")).toMatchObject({ trial: { usd: usage.usd, measured: 1 }, sample: { trials: 1 } });
});
