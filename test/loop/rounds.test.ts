import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { LEARNER, project, shell } from "../support/project.ts";
import { mockProvider } from "../support/provider.ts";

const WORDS = { words: ["alpha", "beta", "gamma"], train: 3, holdout: 9 };
const linesOf = (text) => text.trim().split("\n").sort();

test("rounds build one candidate from the failures that each leaves, and the record binds every bundle", async () => {
  const { json, evolve, read, readJson, write, trials } = project({ ...WORDS, config: { race: { rounds: 5 } } });
  const { generations } = await json();
  expect(generations).toMatchObject([{ decision: "promote" }]);
  expect(linesOf(read("generations/0001/overlay/AGENTS.md"))).toEqual(["# Rules", "alpha", "beta", "gamma"]);
  expect(trials().filter(({ role }) => role === "proposer")).toHaveLength(3);
  expect(readJson("generations/0001/generation.json").outcome.spent.trials).toBe(trials().length);

  write({ "generations/0001/bundle-2/index.md": "edited" });
  expect((await evolve("apply", generations[0].record)).stderr).toMatch(/bundle-2 does not match its digest/);
});

test("the limit on growth holds over all rounds together", async () => {
  const config = { race: { rounds: 3 }, overlay: { growth: 0, growthBytes: 7 } };
  const { json, read, readJson } = project({ ...WORDS, config });
  await json();
  expect(linesOf(read("generations/0001/overlay/AGENTS.md"))).toHaveLength(2);
  expect(readJson("generations/0001/tries.json").tries[0].setback).toMatch(/grows by/);
});

test("rounds end in time to leave the test its budget", async () => {
  const { json, home } = project({ ...WORDS, config: { race: { rounds: 3 }, budget: { trials: 22 } } });
  const [{ trials }] = (await json()).generations;
  expect(existsSync(join(home, "generations/0001/bundle-2"))).toBe(false);
  expect(trials).toBeGreaterThan(10);
});

test("a killed run carries on in the round that it was in, and repeats no trial", async () => {
  const proposer = shell(`[ $(wc -l < AGENTS.md) = 1 ] || sleep 1; ${LEARNER}`);
  const { json, evolve, home, read, readJson, trials } = project({
    ...WORDS,
    config: { race: { rounds: 3 }, proposer },
  });
  const first = evolve();
  const staged = () => existsSync(join(home, "generations/0001/bundle-3/manifest.json"));
  await expect.poll(staged, { timeout: 60_000, interval: 20 }).toBe(true);
  first.kill("SIGKILL");
  await first;

  expect((await json()).generations).toMatchObject([{ id: "0001", decision: "promote" }]);
  expect(linesOf(read("generations/0001/overlay/AGENTS.md"))).toHaveLength(4);
  expect(trials().filter(({ split }) => split === "train")).toHaveLength(3 + 3 * 4);
  expect(readJson("generations/0001/generation.json").outcome.spent.trials).toBe(trials().length);
});

test("train trials stop once failures fill the bundle", async () => {
  const config = { proposer: shell("echo Nothing"), evidence: { trials: 2 }, workers: 1 };
  const { json, trials } = project({ train: 6, config });
  await json("--generations", "2");
  expect(trials().filter(({ task }) => task.startsWith("train-"))).toHaveLength(2);
});

test("a proposer without tools is shown the evidence, repairs its answer, and adds and replaces text", async () => {
  const provider = await mockProvider(({ text }) => {
    if (!/png goes in assets.*Prompt: png.*expected \W+art/.test(text)) return { text: "I was shown nothing." };
    if (!text.includes("could not be used")) return { text: "Put images in art." };
    const replace = '<edit path="AGENTS.md"><old>assets</old><new>art</new></edit>';
    return { text: `Name the folders\n${replace}\n<edit path="AGENTS.md"><new>sh goes in ops</new></edit>` };
  });
  const rows = Array.from({ length: 12 }, (_, at) => {
    const [prompt, answer] = at % 2 ? ["png", "art"] : ["sh", "ops"];
    return JSON.stringify({ id: `t${at}`, split: at < 4 ? "train" : "holdout", prompt, checks: [{ answer }] });
  });
  const { json, read } = project({
    env: provider.env,
    files: { "tasks.jsonl": rows.join("\n"), "AGENTS.md": "# Rules\npng goes in assets\n" },
    config: {
      corpus: "tasks.jsonl",
      agent: shell('read -r ending; sed -n "s/^$ending goes in //p" AGENTS.md | head -1'),
      proposer: { kind: "builtin", model: "claude-sonnet-4-6", tools: false },
      budget: { usd: 5 },
    },
  });
  expect((await json()).generations).toMatchObject([{ decision: "promote" }]);
  expect(linesOf(read("generations/0001/overlay/AGENTS.md"))).toEqual(["# Rules", "png goes in art", "sh goes in ops"]);
});

test("with nothing to fix, a shorter text that cuts a needed rule has no held-out trial", async () => {
  const config = { race: { rounds: 2 }, proposer: shell("echo '# Rules' > AGENTS.md; echo Shorter"), workers: 1 };
  const { json, trials } = project({ config, files: { "AGENTS.md": "# Rules\nalpha\n" } });
  expect((await json()).generations).toMatchObject([{ decision: "keep_incumbent", trials: 0 }]);
  expect(trials().filter(({ arm }) => arm === "race")).toHaveLength(1);
});
