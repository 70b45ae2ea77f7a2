import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tryLock } from "../../src/store/lock.ts";
import { project, shell } from "../support/project.ts";
import { steps } from "../support/provider.ts";
import { commit } from "../support/scratch.ts";
import { BUILTIN, examine, modelProject, pathWith, RULES } from "./support.ts";

test("a sound project passes with nothing sent, and --live adds one trial under the budget", async () => {
  const sound = await modelProject({ script: steps({ shell: "echo ready > evolve-doctor.txt" }, {}) });
  const free = await examine(sound);
  expect(free).toMatchObject({ exitCode: 0, failed: [], skipped: [], corpus: { status: "warn" } });
  expect(free.reach.message).toContain("holds the text of 1 target and lists 1 target");
  expect(sound.provider.requests).toEqual([]);
  expect(existsSync(join(sound.home, "evidence/spend"))).toBe(false);

  expect(await examine(sound, "--live")).toMatchObject({ exitCode: 0, live: { status: "ok" } });
  expect(sound.provider.requests).toHaveLength(2);
  expect(sound.trials()).toMatchObject([{ task: "doctor", usage: { turns: 2 } }]);
  // An interrupted run is carried on from this file.
  expect(existsSync(join(sound.home, "evidence/runs"))).toBe(false);
});

test("--live waits for no run, and reports a key that the provider refuses", async () => {
  const refused = await modelProject({ script: () => ({ status: 401 }), config: { corpus: "none" } });
  const release = await tryLock(refused.home, 1);
  expect((await examine(refused, "--live").finally(release)).live.message).toContain("holds the lock");
  expect(refused.provider.requests).toEqual([]);
  expect((await examine(refused, "--live")).live).toMatchObject({
    status: "fail",
    message: expect.stringContaining("ANTHROPIC_API_KEY"),
  });
});

test("with no key, price or corpus it still reads the first request, from the last commit", async () => {
  const agent = { ...BUILTIN, model: "claude-unpriced-1" };
  const bare = await modelProject({ config: { agent, corpus: "none" }, env: { ANTHROPIC_API_KEY: "" } });
  commit(bare.home, { "CLAUDE.md": RULES });
  const found = await examine(bare);
  expect(found).toMatchObject({ exitCode: 3, failed: ["key", "price", "no-skill", "corpus"], skipped: [] });
  expect(found["no-skill"].message).toContain("CLAUDE.md (a copy of AGENTS.md");
  for (const name of found.failed) expect(found[name].fix).toBeTruthy();
  expect(bare.provider.requests).toEqual([]);
});

test("it finds text that reaches the model from outside the workspace, and a task that needs no work", async () => {
  const found = await examine(
    await modelProject({
      config: { agent: { ...BUILTIN, system: RULES }, budget: {} },
      files: { "corpora/main/t3/workspace/done": "" },
    }),
  );
  expect(found.failed).toEqual(["budget", "no-skill", "corpus"]);
  expect(found.corpus.message).toMatch(/^t3: .*untouched/);
});

test("it finds a target that the model is never shown, and a copy in one task's start state", async () => {
  const found = await examine(
    await modelProject({
      config: { targets: ["docs/guide.md", "typo/*.md"] },
      files: { "docs/guide.md": RULES, "corpora/main/t5/workspace/old/notes.txt": RULES },
    }),
  );
  expect(found).toMatchObject({ failed: ["reach"], targets: { status: "warn" }, "no-skill": { status: "warn" } });
  expect(found["no-skill"].message).toContain("old/notes.txt (a copy of docs/guide.md, in t5)");
});

test("an agent and a proposer that cannot start are both named", async () => {
  const config = { agent: shell("no-such-agent"), proposer: shell("no-such-proposer"), targets: ["none.md"] };
  const found = await examine(project({ config, train: 1, holdout: 2 }));
  expect(found.failed).toEqual(["agent", "proposer", "targets", "corpus"]);
  expect(found.proposer.message).toContain("no-such-proposer");
});

test("a repository that has no instructions yet only gets a warning", async () => {
  const found = await examine(project({ config: { targets: ["CLAUDE.md"] } }));
  expect(found).toMatchObject({ failed: [], targets: { status: "warn" } });
});

test("without bubblewrap it gives the fix, and makes the checks that need no sandbox", async () => {
  const found = await examine(await modelProject({ env: { PATH: pathWith() } }));
  expect(found).toMatchObject({ failed: ["sandbox"], skipped: ["agent", "proposer", "reach", "no-skill", "tools"] });
  expect(found.sandbox.fix).toContain("install bubblewrap");
});

test("--live reports a key without quota after one request, with the fix", async () => {
  const error = { message: "Quota exceeded for metric: requests, limit: 0. Please retry in 57s." };
  const made = await modelProject({ script: () => ({ status: 429, error }) });
  const found = await examine(made, "--live");
  expect(found).toMatchObject({
    failed: ["live"],
    live: { message: expect.stringContaining("Raise the key's quota") },
  });
  expect(made.provider.requests).toHaveLength(1);
});
