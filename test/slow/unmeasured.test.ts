import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { generationSchema } from "../../src/domain/generation.ts";
import { readJob } from "../../src/store/job-log.ts";
import { OBEDIENT, project, shell } from "../support/project.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

const eventsIn = async (home) =>
  JSON.stringify((await readJob(join(home, "generations/0001"), generationSchema)).tests.get("test").lines);
const MISSING = { checks: [{ run: "no-such-runner -q" }] };
const GOOD = ["--overlay", "overlays/good"];
const scoredIn = (trials) => trials.filter(({ outcome }) => outcome.kind === "scored");

describe("checks that cannot run", () => {
  test.each([
    ["the loop", [], {}],
    ["a test", GOOD, {}],
    ["a bench", ["bench", ...GOOD], {}],
    ["a bench of one task", ["bench", ...GOOD, "--runs", "1"], { train: 0, holdout: 1 }],
  ])("stop %s within a few trials, with the cause, each time", async (_name, args, shape) => {
    const { evolve, trials } = project({ train: 6, task: MISSING, ...shape });
    const stopped = { exitCode: 3, stderr: expect.stringMatching(/could not run[\s\S]*no-such-runner/) };
    expect(await evolve(...args)).toMatchObject(stopped);
    expect(scoredIn(trials()).length).toBeLessThanOrEqual(14);
    expect(await evolve(...args)).toMatchObject(stopped);
  });

  test("leave no score in a test, however often it is tried", async () => {
    const { evolve, home } = project({ train: 0, task: MISSING });
    for (const _attempt of [1, 2]) expect((await evolve(...GOOD)).exitCode).toBe(3);
    expect(await eventsIn(home)).not.toContain('"finished"');
  });

  test("stop a candidate's scouting too, and the same test resumes once they can", async () => {
    const runner = { "runner.sh": "test -f done" };
    // A task is pinned to such a folder's packages alone, so its history outlives the runner.
    const tools = scratch({ ...runner, "tools-1.dist-info/METADATA": "" });
    const { evolve, json, home } = project({
      train: 0,
      task: { checks: [{ run: "if test -f /tools/runner.sh; then sh /tools/runner.sh; else no-such-runner; fi" }] },
      config: { environment: { mounts: [{ from: tools, to: "/tools" }] } },
    });
    await evolve("bench", "--overlay", "overlays/useless", "--runs", "2");
    rmSync(join(tools, "runner.sh"));
    const { exitCode, stderr } = await evolve(...GOOD);
    expect([exitCode, stderr]).toEqual([3, expect.stringContaining("could not run")]);
    expect(await eventsIn(home)).not.toContain('"pair"');
    writeFiles(tools, runner);
    expect(await json(...GOOD)).toMatchObject({ generations: [{ id: "0001", decision: "promote" }] });
  });

  test("do not stop a run on one task, or for the candidate alone", async () => {
    const files = { "corpora/main/odd/task.yaml": "prompt: alpha\nsplit: holdout\nchecks: [{ run: no-such-runner }]" };
    expect(await project({ files }).json(...GOOD)).toMatchObject({ generations: [{ decision: "promote" }] });

    const task = { checks: [{ run: "if test -f done; then no-such-runner; fi" }] };
    const { evolve, trials } = project({ task, train: 0 });
    expect((await evolve("bench", ...GOOD, "--runs", "1")).exitCode).toBe(1);
    expect(trials().filter(({ outcome }) => outcome.checks[0].unrunnable)).toHaveLength(8);
  });
});

test("a bench in which every trial runs into its cap exits 2, and so does its comparison", async () => {
  const config = { agent: shell(`sleep 9; ${OBEDIENT}`), caps: { seconds: 1 }, workers: 8 };
  const { evolve } = project({ train: 0, config });
  const refused = { exitCode: 2, stdout: expect.stringContaining("every trial ran into its cap") };
  expect(await evolve("bench", ...GOOD, "--runs", "2")).toMatchObject(refused);
  expect(await evolve("compare", "1:incumbent", "1:good")).toMatchObject(refused);
});

test.each([1, 8])("tasks that cannot start keep no verdict from %i workers", async (workers) => {
  const broken = (split) => `prompt: alpha\nsplit: ${split}\nchecks: [{ run: 'true' }]\nenvironment: { setup: exit 1 }`;
  const { json, evolve, readJson } = project({
    holdout: 6,
    config: { workers },
    files: {
      "corpora/main/bad-train/task.yaml": broken("train"),
      "corpora/main/bad-holdout/task.yaml": `${broken("holdout")}\ntags: [rare]`,
    },
  });
  expect(await json()).toMatchObject({ generations: [{ decision: "promote" }] });
  expect(readJson("generations/0001/promotion.json").verdict.couldNotStart).toEqual(["bad-holdout"]);
  expect(await json("bench", ...GOOD, "--runs", "2")).toMatchObject({ decision: "improved", warnings: { length: 2 } });
  expect((await evolve("apply", "1")).exitCode).toBe(0);
});
