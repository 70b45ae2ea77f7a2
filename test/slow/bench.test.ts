import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { OBEDIENT, project, shell } from "../support/project.ts";
import { mockProvider } from "../support/provider.ts";

const scoredIn = (trials) => trials.filter(({ outcome }) => outcome.kind === "scored");

test.each(["SIGKILL", "SIGTERM"])("after %s a bench resumes, and no finished trial runs again", async (signal) => {
  const { evolve, json, trials } = project({
    train: 2,
    holdout: 4,
    config: { agent: shell(`sleep 0.2; ${OBEDIENT}`) },
  });
  const args = ["bench", "--overlay", "overlays/good", "--runs", "1", "--control"];
  const first = evolve(...args);
  const finished = () =>
    Promise.resolve()
      .then(() => scoredIn(trials()))
      .catch(() => []);
  while ((await finished()).length < 4) await sleep(20);
  first.kill(signal);
  await first;
  expect((await finished()).length).toBeLessThan(18);

  expect(await json(...args)).toMatchObject({ id: "0001", decision: "improved", blocks: { length: 6 } });
  expect(await finished()).toHaveLength(18);
});

test("the arms of a block start back to back, in an order that varies", async () => {
  const { json, trials } = project({ train: 0, holdout: 10, config: { workers: 1 } });
  await json("bench", "--overlay", "overlays/good", "--runs", "2");
  const inOrder = trials().sort((a, b) => a.startedAt.localeCompare(b.startedAt));
  const firsts = inOrder.filter((_trial, at) => at % 2 === 0);
  expect(inOrder.map(({ task }) => task)).toEqual(firsts.flatMap(({ task }) => [task, task]));
  expect(new Set(firsts.map(({ arm }) => arm)).size).toBe(2);
});

test("a fault is no score: its block runs again whole", async () => {
  const provider = await mockProvider(({ index }) => (index === 0 ? { status: 401 } : { text: "42" }));
  const agent = { kind: "builtin", model: "claude-sonnet-4-6", tools: false };
  const config = { agent, workers: 1, budget: { usd: 5 } };
  const { evolve, readJson } = project({
    train: 0,
    holdout: 2,
    config,
    task: { checks: [{ answer: "42" }] },
    env: provider.env,
  });
  expect((await evolve("bench", "--runs", "1")).exitCode).toBe(3);
  await evolve("bench", "--runs", "1");

  const { blocks, diagnoses, totals, trials } = readJson("evidence/benches/0001/result.json");
  const fault = trials.find(({ outcome }) => outcome.kind === "fault");
  expect(Object.values(blocks.find(({ task }) => task === fault.task).trials)).toEqual([
    expect.stringContaining("-t2-"),
    expect.stringContaining("-t2-"),
  ]);
  expect(diagnoses.map(({ faults }) => faults).sort()).toEqual([0, 1]);
  expect(totals.slice(0, 2)).toMatchObject([
    { trials: 2, mean: { score: 1, turns: 1 } },
    { trials: 2, mean: { score: 1, turns: 1 } },
  ]);
});

test("the loop takes a bench's train trials as its evidence", async () => {
  const { evolve, json, trials } = project();
  await evolve("bench", "--split", "train", "--runs", "1");
  expect((await json("run")).generations[0].decision).toBe("promote");
  const own = trials().filter(
    ({ role, split, id }) => role === "agent" && split === "train" && !id.startsWith("bench-"),
  );
  expect(new Set(own.map(({ stage }) => stage))).toEqual(new Set(["screen"]));
});

test("compare judges stored results, and refuses those that measure different things", async () => {
  const { evolve, write, read } = project({ train: 0, holdout: 6, files: { "AGENTS.md": "alpha\n" } });
  const bench = (...args) => evolve("bench", "--runs", "1", ...args);
  write({ "saved.json": (await bench("--json")).stdout });
  write({ "AGENTS.md": "beta\n" });
  await bench();
  expect(await evolve("compare", "0001", "0002")).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining("did not run side by side"),
  });
  expect((await evolve("compare", "1:none", "saved.json")).exitCode).toBe(0);

  write({
    "evolve.yaml": read("evolve.yaml").replace("script-1", "script-2"),
    "corpora/main/holdout-0/workspace/new.txt": "",
  });
  const { id } = JSON.parse((await bench("--task", "holdout-0", "--json")).stdout);
  const refused = await evolve("compare", "0001", id);
  expect(refused.exitCode).toBe(3);
  expect(refused.stderr).toMatch(
    /corpora differ.*fixtures differ: holdout-0 \(start\).*models differ: script-1 and script-2/,
  );
  expect(await evolve("compare", "0001", id, "--force")).toMatchObject({
    exitCode: 2,
    stdout: expect.stringContaining("models differ"),
  });
});

test("ablate finds the dead weight, and writes an overlay that the gate can judge", async () => {
  const files = {
    "AGENTS.md": "# Words\nalpha\n# Manners\nBe kind.\n",
    ".claude/skills/idle/SKILL.md": "---\nname: idle\ndescription: Nothing.\n---\n",
  };
  const { evolve, json, read } = project({ train: 1, holdout: 6, files });
  const { verdicts } = await json("ablate", "--runs", "2", "--write", "overlays/lean");
  expect(Object.fromEntries(verdicts.map(({ arm, part }) => [arm, part]))).toEqual({
    "without idle": "dead weight",
    "without AGENTS.md#Words": "needed",
    "without AGENTS.md#Manners": "dead weight",
  });
  expect(read("overlays/lean/AGENTS.md")).toBe("# Words\nalpha\n");
  expect(read("overlays/lean/.claude/skills/idle/SKILL.md.removed")).toBe("");
  expect((await evolve("run", "--overlay", "overlays/lean")).exitCode).toBe(0);
});

test("a task that always faults is given up and named, and the bench judges the rest", async () => {
  const broken = "prompt: alpha\nenvironment: { setup: exit 9 }\nchecks: [{ answer: x }]";
  const { evolve } = project({ train: 0, holdout: 6, files: { "corpora/main/broken/task.yaml": broken } });
  const { exitCode, stdout } = await evolve("bench", "--overlay", "overlays/good", "--runs", "1", "--json");
  const { decision, warnings, diagnoses } = JSON.parse(stdout);
  expect([exitCode, decision, warnings]).toEqual([0, "improved", [expect.stringContaining("task broken never ran")]]);
  expect(diagnoses.map(({ faults }) => faults)).toEqual([3, 3]);
});
