import { appendFileSync, existsSync, readdirSync, readFileSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { LEARNER, OBEDIENT, project, shell, treeOf } from "../support/project.ts";

const decisions = ({ generations }) => generations.map(({ decision }) => decision);

test("a promoted candidate is the next incumbent, and one record applies and rolls back both", async () => {
  const { json, read, readJson, evolve } = project({ words: ["alpha", "beta"], train: 4 });
  const run = await json("--generations", "2");
  expect(decisions(run)).toEqual(["promote", "promote"]);
  expect(read("AGENTS.md")).toBe("# Rules\n");
  expect(readJson("generations/0002/promotion.json")).toMatchObject({
    schemaVersion: 1,
    simulated: false,
    ancestors: [{ generation: "0001" }],
    proposer: { spec: { model: "proposer-1" } },
  });

  const dry = await evolve("apply", run.generations[1].record, "--dry-run");
  expect(dry.stdout).toMatch(/\+alpha\n\+beta|\+beta\n\+alpha/);
  expect(read("AGENTS.md")).toBe("# Rules\n");
  await json("apply", run.generations[1].record);
  expect(read("AGENTS.md").split("\n").sort()).toEqual(["", "# Rules", "alpha", "beta"]);
  await json("rollback");
  expect(read("AGENTS.md")).toBe("# Rules\n");

  await json("apply", run.generations[0].record);
  expect((await json("apply", run.generations[1].record)).generations).toHaveLength(1);
});

test("a hand-written overlay names no proposer, and is not retried until lucky", async () => {
  const { json, readJson, trials } = project();
  const first = await json("--overlay", "overlays/useless");
  expect(decisions(first)).toEqual(["keep_incumbent"]);
  expect(readJson("generations/0001/promotion.json")).not.toHaveProperty("proposer");
  const count = trials().length;

  const again = await json("--overlay", "overlays/useless");
  expect(again.generations).toMatchObject([
    { decision: "keep_incumbent", trials: 0, record: first.generations[0].record },
  ]);
  expect(trials()).toHaveLength(count);
});

test("a test that ran out of budget is finished by the next run, before any new proposal", async () => {
  const { json, evolve, trials, read, readJson, write } = project({ config: { budget: { trials: 10 } } });
  const short = await evolve("--generations", "2", "--json");
  expect(short.stderr).toMatch(/too small for a verdict/);
  expect(decisions(JSON.parse(short.stdout))).toEqual(["insufficient_evidence"]);
  expect(trials().length).toBeLessThanOrEqual(10);
  const refused = await evolve("apply", "generations/0001/promotion.json");
  expect([refused.exitCode, refused.stderr]).toEqual([1, expect.stringMatching(/unfinished/)]);

  write({ "evolve.yaml": read("evolve.yaml").replace("trials: 10", "trials: 200") });
  expect((await json("--apply")).generations).toMatchObject([{ id: "0001", decision: "promote" }]);
  expect(trials().filter(({ role }) => role === "proposer")).toHaveLength(1);
  expect(read("AGENTS.md")).toBe("# Rules\nalpha\n");
  const { oldestPairAt, expiresAt } = readJson("generations/0001/promotion.json");
  expect(Date.parse(expiresAt) - Date.parse(oldestPairAt)).toBe(30 * 86_400_000);
});

test("the proposer sees the targets and train evidence, and nothing of held-out tasks", async () => {
  const snoop = `find . -type f > /tmp/seen; ${LEARNER}; cat /tmp/seen; touch /evidence/x 2>/dev/null && echo WRITABLE; true`;
  const { home, json, read } = project({
    words: ["alpha", "beta"],
    train: 4,
    config: { proposer: shell(snoop) },
    files: { "src/app.js": "code", "evidence/learnings.jsonl": '\uFEFF{"note":"from real use"}\r\n\r\n' },
  });
  await json("--generations", "2");
  expect(read("generations/0001/proposal.md")).toMatch(/^Teach \w+\nFixes: .*\n\.\/AGENTS\.md\s+$/);
  const bundle = treeOf(join(home, "generations/0002/bundle"));
  expect(bundle["learnings.jsonl"]).toBe('{"note":"from real use"}\n');
  expect(bundle["notebook.md"]).toMatch(/Teach \w+\n\nPromoted\./);
  expect(JSON.stringify(bundle)).not.toMatch(/holdout-\d/);
  for (const path of ["evidence", "generations/0002/bundle", "generations/0002/bundle/index.md"]) {
    expect(statSync(join(home, path)).mode & 0o077).toBe(0);
  }
});

test("an invalid overlay gets one repair round, and has no held-out trial if it stays invalid", async () => {
  const repaired = project({
    config: { proposer: shell(`grep -q "could not be used" || touch notes.txt; ${LEARNER}`) },
  });
  expect(decisions(await repaired.json())).toEqual(["promote"]);

  const stubborn = project({ config: { proposer: shell(`ln -s /etc/passwd AGENTS.md -f; echo Link`) } });
  const { generations } = await stubborn.json();
  expect(generations).toMatchObject([
    { decision: "keep_incumbent", trials: 0, reasons: [expect.stringMatching(/link/)] },
  ]);
  expect(stubborn.trials().filter(({ role }) => role === "proposer")).toHaveLength(2);
  expect(stubborn.trials().filter(({ split }) => split === "holdout")).toEqual([]);
});

test("an edit that two screens have dropped is not screened again, and none has a held-out trial", async () => {
  const { json, trials } = project({ config: { proposer: shell("echo 'Be brief.' >> AGENTS.md; echo Brevity") } });
  const { generations } = await json("--generations", "3");
  expect(generations.map(({ edit }) => edit.screening?.fate)).toEqual(["useless", "useless", undefined]);
  expect(generations[2].reasons).toEqual([expect.stringMatching(/rejected in generation 0002/)]);
  expect(trials().filter(({ split }) => split === "holdout")).toEqual([]);
});

test("keys and key-shaped text reach nothing that is stored or printed", async () => {
  const shaped = `sk-ant-api03-${"Ab1".repeat(12)}`;
  const { home, evolve } = project({
    env: { ANTHROPIC_API_KEY: "plain-secret-value" },
    config: { agent: shell(`${OBEDIENT}; echo ${shaped} plain-secret-value | tee out.txt`) },
  });
  const run = await evolve("--apply");
  expect(run.stdout).toMatch(/Applied generation 0001/);
  const stored = JSON.stringify([
    run.stdout,
    run.stderr,
    treeOf(join(home, "evidence")),
    treeOf(join(home, "generations")),
  ]);
  expect(stored).toContain("[redacted]");
  expect(stored).not.toMatch(/sk-ant-api03|plain-secret-value/);
});

test("a streak of unusable trials stops the run with the cause", async () => {
  const { evolve, trials } = project({ config: { environment: { setup: "echo no compiler >&2; exit 1" } } });
  const { exitCode, stderr } = await evolve();
  expect([exitCode, stderr]).toEqual([3, expect.stringMatching(/in a row were unusable[\s\S]*no compiler/)]);
  expect(trials().length).toBeLessThan(12);
});

test("a task that a proposer has seen cannot be held out, even under another id", async () => {
  const file = "corpora/main/train-0/task.yaml";
  const files = { [file]: "prompt: Total the invoices.\nsplit: train\nchecks: [{ answer: twelve }]\n" };
  const { home, json, evolve, read, write } = project({ files, config: { proposer: shell("echo Nothing") } });
  await json();
  write({ [file]: read(file).replace("split: train", "split: holdout") });
  expect((await evolve()).stderr).toMatch(/already been shown train-0/);
  renameSync(join(home, "corpora/main/train-0"), join(home, "corpora/main/renamed"));
  expect(await evolve()).toMatchObject({ exitCode: 3, stderr: expect.stringMatching(/already been shown renamed/) });
});

test("one run holds a home, SIGTERM stops it cleanly, and the same command resumes past a torn line", async () => {
  const { home, evolve, json, trials } = project({ config: { agent: shell(`sleep 0.2; ${OBEDIENT}`) } });
  const first = evolve();
  const log = join(home, "generations/0001/log.jsonl");
  await expect
    .poll(() => existsSync(log) && readFileSync(log, "utf8").includes("issued"), { timeout: 60_000, interval: 20 })
    .toBe(true);
  first.kill("SIGSTOP");
  const second = await evolve();
  first.kill("SIGTERM");
  first.kill("SIGCONT");
  expect([second.exitCode, second.stderr]).toEqual([3, expect.stringMatching(/Another run holds/)]);
  expect((await first).exitCode).toBe(3);
  expect(readdirSync(join(evolve.env.HOME, ".cache/evolve/scratch"))).toEqual([]);

  appendFileSync(log, '{"schemaVersion":1,"at":"20');
  expect((await json()).generations).toMatchObject([{ id: "0001", decision: "promote" }]);
  const before = trials().filter(({ stage }) => stage === "train" || stage === "propose");
  expect(before.map(({ task }) => task).sort()).toEqual(["proposal", "train-0", "train-1", "train-2"]);
});
