import { expect, test } from "vitest";
import { seededRandom } from "../../src/domain/random.ts";
import { project, projectAt } from "../support/project.ts";
import { mockProvider } from "../support/provider.ts";
import { scratch } from "../support/scratch.ts";
import { webhook } from "../support/webhook.ts";

const MODEL = { kind: "builtin", model: "claude-sonnet-4-6", tools: false };

/** The model knows the answer only when its instructions hold it. */
async function withProvider(failure, config = {}) {
  const provider = await mockProvider(
    (request) => failure() ?? { text: /Rules\W+(n)?alpha/.test(request.text) ? "yes" : "no" },
  );
  const task = { checks: [{ answer: "yes" }] };
  const home = project({ env: provider.env, task, config: { agent: MODEL, budget: { usd: 5 }, ...config } });
  return { ...home, provider };
}

test("a provider that fails 30% of requests leaves the verdict's scores untouched", async () => {
  const random = seededRandom(2);
  const failures = [{ status: 429, retryAfter: 0 }, { status: 500 }, { status: 529 }, { text: "no", cut: "midway" }];
  const flaky = () => (random() < 0.3 ? failures[Math.floor(random() * failures.length)] : undefined);
  const verdicts = [];
  for (const failure of [() => undefined, flaky]) {
    const { json, trials, provider } = await withProvider(failure);
    const { verdict } = (await json("--overlay", "overlays/good")).generations[0];
    const scored = trials().filter(({ outcome }) => outcome.kind === "scored");
    expect(scored.map(({ outcome }) => outcome.score)).toEqual(scored.map(({ arm }) => Number(arm === "candidate")));
    verdicts.push({ ...verdict, trials: undefined, reasons: undefined, requests: provider.requests.length });
  }
  expect(verdicts[1].requests).toBeGreaterThan(verdicts[0].requests);
  expect(verdicts[1]).toMatchObject({ decision: "promote", gain: verdicts[0].gain, pairs: verdicts[0].pairs });
});

test("a bad key stops the run at once", async () => {
  const { evolve, provider } = await withProvider(() => ({ status: 401 }));
  const { exitCode, stderr } = await evolve("--overlay", "overlays/good");
  expect([exitCode, stderr]).toEqual([3, expect.stringMatching(/ANTHROPIC_API_KEY/)]);
  expect(provider.requests.length).toBeLessThanOrEqual(2);
});

test("the month's cap holds over runs, and a trial that it cuts short is not scored", async () => {
  const { json, trials, provider } = await withProvider(() => undefined, { budget: { usd: 5, monthlyUsd: 0.002 } });
  const first = await json("--overlay", "overlays/good");
  expect(first).toMatchObject({
    stopped: expect.stringMatching(/month/),
    generations: [{ decision: "insufficient_evidence" }],
  });
  const request = (100 * 3 + 20 * 15) / 1e6;
  expect(first.spent.usd).toBeLessThanOrEqual(0.002 + request);
  const answered = provider.requests.length;
  expect(trials().filter(({ outcome }) => outcome.kind === "scored")).toHaveLength(answered);
  await json("--overlay", "overlays/good");
  expect(provider.requests).toHaveLength(answered);
});

test("serve runs three ticks against the example with flat memory", async () => {
  const { url, posts } = await webhook();
  // A collection before each reading shows what is kept, and not what is yet to be swept.
  const collect = "data:text/javascript,const%20u=process.memoryUsage;process.memoryUsage=()=>(gc(),u())";
  const { evolve } = projectAt(scratch(), { NODE_OPTIONS: `--expose-gc --import=${collect}` });
  await evolve("init", "--demo");
  const { exitCode, stderr } = await evolve(
    "serve",
    "--cron",
    "* * * * * *",
    "--ticks",
    "3",
    "--generations",
    "1",
    "--apply",
    "--webhook",
    url,
  );
  expect(exitCode, stderr).toBe(0);
  const ticks = stderr
    .split("\n")
    .map((line) => JSON.parse(line))
    .filter(({ memory }) => memory);
  expect(ticks.map(({ spent }) => spent.trials > 0)).toEqual([true, true, true]);
  expect(ticks[2].memory.heapUsed).toBeLessThan(1.2 * ticks[0].memory.heapUsed);
  expect(posts[0]).toMatchObject({ event: "promotion", generation: "0003", simulated: true });
});
