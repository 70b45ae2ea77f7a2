import { existsSync, readdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { OBEDIENT, project, shell } from "../support/project.ts";

test("a scheduled run spends nothing while a promotion awaits review, and goes on once it is dismissed", async () => {
  const { json, evolve, trials } = project({ config: { promotion: { lifeDays: 3 } } });
  await json("--scheduled");
  const count = trials().length;
  expect(await json("--scheduled")).toMatchObject({
    generations: [],
    waiting: expect.stringMatching(/0001 awaits review/),
  });
  expect(trials()).toHaveLength(count);
  expect((await evolve("status")).stdout).toMatch(
    /EXPIRING: in 2 days: evolve apply generations\/0001\/promotion.json/,
  );

  await json("dismiss");
  expect(await json("status")).toMatchObject({ running: false, pending: [], run: { spent: { trials: count } } });
  const { generations } = await json("--scheduled");
  expect(generations).toMatchObject([{ id: "0002", decision: "keep_incumbent", trials: 0 }]);
});

test("recheck uses sealed tasks, and a scheduled run rechecks once when the model has changed", async () => {
  const { json, evolve, read, write, trials } = project();
  const sealed = read("corpora/main/train-0/task.yaml").replace("train", "sealed");
  write(Object.fromEntries([0, 1, 2, 3, 4, 5].map((at) => [`corpora/main/sealed-${at}/task.yaml`, sealed])));
  await json("--overlay", "overlays/good", "--apply");
  expect(trials().filter(({ split }) => split === "sealed")).toEqual([]);
  expect(await json("recheck")).toMatchObject({ finding: "holds", split: "sealed", tasks: 6 });

  // The new model does the work only without the rule.
  write({ "evolve.yaml": read("evolve.yaml").replace("script-1", "script-2").replace("if grep", "if ! grep") });
  const night = await evolve("--scheduled");
  expect([night.exitCode, night.stdout]).toEqual([1, expect.stringMatching(/does worse[\s\S]*evolve rollback/)]);
  expect(await json("--scheduled")).not.toHaveProperty("recheck");
});

test("learn appends a redacted note, whatever state the last line is in", async () => {
  const { json, evolve, read } = project({ files: { "evidence/learnings.jsonl": '{"note":"one"}\r\n{"note":"tw' } });
  await json("learn", `Line one\nsk-ant-api03-${"A1".repeat(20)}`);
  const notes = read("evidence/learnings.jsonl")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(notes).toMatchObject([{ note: "one" }, '{"note":"tw', { schemaVersion: 1, note: "Line one\n[redacted]" }]);
  expect((await evolve("learn", " ")).exitCode).toBe(3);
});

test("old transcripts are pruned, except those that a live record needs", async () => {
  const agent = shell(`${OBEDIENT}; od -An -N8 -tx8 /dev/urandom`);
  const { home, json, read, write, trials } = project({
    words: ["alpha", "beta"],
    train: 4,
    config: { agent, evidence: { keepDays: 2 } },
  });
  await json();
  const old = new Date(Date.now() - 5 * 86_400_000);
  for (const name of readdirSync(join(home, "evidence/artifacts")))
    utimesSync(join(home, "evidence/artifacts", name), old, old);
  for (const name of readdirSync(join(home, "evidence/trials"))) {
    const path = `evidence/trials/${name}`;
    write({ [path]: read(path).replaceAll(/"finishedAt":"[^"]+"/g, `"finishedAt":"${old.toISOString()}"`) });
  }
  const [train] = trials().filter(({ task }) => task === "train-0");
  const { generations } = await json("--overlay", "overlays/good");

  const stored = ({ artifacts }) => existsSync(join(home, "evidence/artifacts", artifacts.transcript));
  const tested = read("generations/0001/trials.jsonl")
    .trim()
    .split("\n")
    .flatMap((line) => JSON.parse(line).result ?? []);
  expect([stored(train), tested.length > 0, tested.every(stored)]).toEqual([false, true, true]);
  await json("apply", generations[0].record, "--dry-run");

  write({ "evolve.yaml": read("evolve.yaml").replace("keepDays: 2", "keepDays: 60") });
  expect((await json()).generations[0].decision).toBe("promote");
});

test("a night on which the proposer never worked is a failure", async () => {
  const { evolve, readJson } = project({ config: { proposer: shell("echo 'No such model'; exit 7") } });
  const { exitCode, stderr } = await evolve("--scheduled", "--generations", "2");
  expect([exitCode, stderr]).toEqual([3, expect.stringMatching(/No proposal.*exited with 7/)]);
  expect(readJson("generations/0002/promotion.json").decision).toBe("keep_incumbent");
});
