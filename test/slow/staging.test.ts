import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { LEARNER, OBEDIENT, project, shell } from "../support/project.ts";
import { mockProvider } from "../support/provider.ts";

// Each missing word fails one train task in twelve, which is too little for a scheduled run to test.
const KNOWN = Array.from({ length: 9 }, (_, at) => `known${at}`);
const START = `# Rules\n${KNOWN.join("\n")}\n`;
const small = (config = {}) =>
  project({
    words: ["alpha", "beta", "gamma", ...KNOWN],
    train: 12,
    holdout: 12,
    config,
    files: { "AGENTS.md": START },
  });
const linesOf = (text) => text.trim().split("\n").sort();
const titlesOf = ({ staged }) => staged.map(({ title }) => title);
const heldOut = (trials) => trials().filter(({ split }) => split === "holdout");

test("small edits build up over nights, survive a hand edit, and are proven together by a run by hand", async () => {
  const { json, evolve, read, write, trials, readJson } = small();
  const first = await json("--scheduled");
  expect(first.generations).toMatchObject([{ decision: "insufficient_evidence", trials: 0 }]);
  expect(first.generations[0].reasons[1]).toMatch(/1 edit is staged.*\d+% of what makes a test worth/);
  expect((await evolve("apply", "1")).exitCode).toBe(1);
  const second = await json("--scheduled");
  expect(second.spent.trials).toBeLessThan(10);
  expect([titlesOf(second).length, heldOut(trials), read("AGENTS.md")]).toEqual([2, [], START]);
  expect((await evolve("status")).stdout).toMatch(/Staged +0001 {2}Teach \w+\n +It seemed to help.*train-\d/);

  write({ "AGENTS.md": START.replace("# Rules", "# House rules") });
  const last = await json("--apply");
  expect([last.applied, last.staged]).toEqual([["0003"], []]);
  expect(linesOf(read("AGENTS.md"))).toEqual(["# House rules", "alpha", "beta", "gamma", ...KNOWN]);
  expect(readJson("generations/0003/promotion.json").test.setup.aim).toBe("quality");
});

test("a dropped edit leaves the staged text and is not taken again, and a hand edit displaces another", async () => {
  const proposer = shell(`${LEARNER}; sed -i 's/^# Rules$/# All rules/' AGENTS.md`);
  const { json, evolve, write } = small({ proposer });
  const [one, two] = titlesOf(await json("--scheduled", "--generations", "2"));
  await json("drop", "2");
  expect(titlesOf(await json("status"))).toEqual([one]);
  expect((await evolve("drop", "2")).stderr).toMatch(/has no staged edit/);
  const { generations, staged } = await json("--scheduled", "--generations", "2");
  expect(titlesOf({ staged })).not.toContain(two);
  expect(generations.flatMap(({ reasons }) => reasons).join()).toMatch(/repeats the edit of generation 0002/);

  write({ "AGENTS.md": START.replace("# Rules", "# Mine") });
  expect((await json("status")).displaced).toEqual([{ id: "0001", title: one }]);
});

test("a lost test keeps the staged edits, which are not tested again unchanged, and a night then spends nothing", async () => {
  const task = "prompt: omega\nsplit: holdout\nchecks: [{ run: test -f done }]\n";
  const files = Object.fromEntries([1, 2, 3, 4, 5, 6].map((at) => [`corpora/main/other-${at}/task.yaml`, task]));
  const { json, evolve, trials, write } = project({ holdout: 0, files });
  const lost = await json();
  expect([lost.generations[0].decision, titlesOf(lost)]).toEqual(["keep_incumbent", ["Teach alpha"]]);
  // The tasks that the edit has only just turned are run once more.
  await json();
  const count = trials().length;
  const again = await evolve("--generations", "3");
  expect(again.stdout).toMatch(
    /nothing new to learn.*passes nearly every.*only with a further edit[\s\S]*Nothing was spent/,
  );
  expect(trials()).toHaveLength(count);

  const known = trials().filter(({ stage }) => stage === "train").length;
  // A new task is something to learn from, and what is known of the others is kept.
  write({ "corpora/main/new/task.yaml": task.replace("holdout", "train").replace("omega", "omega today") });
  const won = await json();
  expect(won.generations).toMatchObject([{ decision: "promote", idea: "Teach alpha; Teach omega today" }]);
  expect(trials().filter(({ stage, task }) => stage === "train" && task.startsWith("train-"))).toHaveLength(known);
});

test("a run builds on a promotion that awaits review, and does not prove its edits again", async () => {
  const { json, readJson } = project({ words: ["alpha", "beta"], train: 4 });
  await json();
  expect((await json()).promotions.map(({ id }) => id)).toEqual(["0001", "0002"]);
  expect(readJson("generations/0002/generation.json").candidate.edits).toMatchObject([{ id: "0002" }]);
});

test("a promotion that holds a dropped edit is refused, and the other edits are staged again", async () => {
  const { json, evolve } = small();
  await json("--generations", "3");
  await json("drop", "1");
  expect((await evolve("apply", "3")).stderr).toMatch(/holds the edit of generation 0001, which was dropped/);
  expect((await json("status")).staged.map(({ id }) => id)).toEqual(["0002", "0003"]);
});

test("a staged edit keeps its worth when every task changes, and one that was copied in and deleted stays out", async () => {
  const { json, read, write } = small();
  const gainIn = ({ generations }) => Number(/(\d+)% of what/.exec(generations[0].reasons.at(-1))[1]);
  const before = gainIn(await json("--scheduled"));
  write({ "evolve.yaml": stringify({ ...parse(read("evolve.yaml")), proposer: shell("true"), caps: { turns: 7 } }) });
  const after = await json("--scheduled");
  expect(gainIn(after)).toBe(before);

  write({ "AGENTS.md": `${START}${titlesOf(after)[0].split(" ")[1]}\n` });
  await json("--scheduled");
  write({ "AGENTS.md": START });
  expect((await json("status")).staged).toEqual([]);
});

test("an edit that fixes its task and breaks the others is not staged", async () => {
  const { json, trials } = small({ proposer: shell(`echo > AGENTS.md; ${LEARNER}`) });
  expect((await json()).generations).toMatchObject([{ edit: { screening: { fate: "harmful" } }, trials: 0 }]);
  expect(heldOut(trials)).toEqual([]);
});

test("the limit on growth holds for all staged edits together", async () => {
  const { json } = small({ overlay: { growth: 0, growthBytes: 7 } });
  const { generations, staged } = await json("--scheduled", "--generations", "2");
  expect([staged.length, generations[1].edit.setback]).toEqual([1, expect.stringMatching(/grows by/)]);
});

test("a run that is killed in a screen resumes there, and repeats no trial", async () => {
  const { json, evolve, home, trials } = project({ config: { agent: shell(`sleep 0.2; ${OBEDIENT}`) } });
  const first = evolve();
  const screened = () =>
    existsSync(join(home, "generations/0001/bundle")) && trials().some(({ stage }) => stage === "screen");
  await expect.poll(screened, { timeout: 60_000, interval: 20 }).toBe(true);
  first.kill("SIGKILL");
  await first;
  const { generations } = await json();
  expect(generations).toMatchObject([{ id: "0001", decision: "promote" }]);
  const own = trials().filter(({ split }) => split === "train");
  expect(own).toHaveLength(3 + 1 + generations[0].edit.screening.scores.length);
});

test("when every train task passes, the aim is cost, and a shorter text that cuts a needed rule is not staged", async () => {
  const config = { proposer: shell("echo '# Rules' > AGENTS.md; echo Shorter"), gate: { costMetric: "time" } };
  const { evolve, trials } = project({ config, files: { "AGENTS.md": "# Rules\nalpha\n" } });
  const { stdout, stderr } = await evolve();
  expect(stderr).toMatch(/passes nearly every train task, so this proposal aims at a lower cost/);
  expect([stdout, heldOut(trials)]).toEqual([expect.stringMatching(/broke tasks that passed/), []]);
});

test("under one error budget for a held-out set, each test gets a part, until none is left", async () => {
  const { json, readJson } = project({ config: { gate: { lifetimeAlpha: 0.002 } } });
  await json("--overlay", "overlays/useless");
  expect(readJson("generations/0001/promotion.json").test.setup.policy.alpha).toBeCloseTo(0.0012);
  expect(await json()).toMatchObject({ generations: [], idle: expect.stringMatching(/used up/), spent: { trials: 0 } });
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
