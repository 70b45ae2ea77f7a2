import { describe, expect, test } from "vitest";
import { OBEDIENT, project, shell } from "../support/project.ts";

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
