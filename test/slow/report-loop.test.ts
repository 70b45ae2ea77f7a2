import { existsSync, mkdirSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../support/project.ts";

test("a report that cannot be written loses no verdict, and can be written later", async () => {
  const { home, json, read, readJson, evolve } = project({ config: { budget: { trials: 4 } } });
  const args = ["--overlay", "overlays/good", "--unsafe-no-sandbox"];
  await json(...args);
  const page = join(home, "generations/0001/report.html");
  rmSync(page);
  mkdirSync(page);
  const { exitCode, stderr } = await evolve(...args);
  expect([exitCode, stderr]).toEqual([0, expect.stringMatching(/verdict is kept.*\n`evolve report 0001`/)]);
  expect(readJson("generations/0001/promotion.json").verdict.trials).toBe(8);

  rmSync(page, { recursive: true });
  await json("report", "0001");
  for (const file of ["summary.md", "report.html"]) expect(read(`generations/0001/${file}`)).toContain("no sandbox");
});

test("a generation that repeats another shows the other's verdict", async () => {
  const { json, read, write, evolve } = project();
  await json("--overlay", "overlays/good");
  await json("--overlay", "overlays/good");
  expect(read("generations/0002/summary.md")).toMatch(
    /Promoted.*better[\s\S]*0001 has already tested[\s\S]*evolve apply generations\/0001\/promotion.json/,
  );
  expect(read("generations/0002/report.html")).toContain("0001 has already tested");

  write({ "generations/0001/overlay/AGENTS.md": "Never measured.\n" });
  expect((await evolve("report", "2")).stderr).toMatch(/edited after it was measured/);
});

test("old pages go with the transcripts that they hold, and can be written again", async () => {
  const { home, json, readJson, write, evolve } = project();
  await json("--overlay", "overlays/good");
  await evolve("bench", "--overlay", "overlays/good", "--runs", "1", "--count", "2");
  const pages = ["generations/0001", "evidence/benches/0001"].map((folder) => join(home, folder, "report.html"));
  expect(pages.map((page) => existsSync(page))).toEqual([true, true]);

  const old = "2020-01-01T00:00:00.000Z";
  const generation = readJson("generations/0001/generation.json");
  const outcome = { ...generation.outcome, expiresAt: old };
  write({ "generations/0001/generation.json": JSON.stringify({ ...generation, startedAt: old, outcome }) });
  utimesSync(pages[1], new Date(old), new Date(old));
  const { generations } = await json("--overlay", "overlays/useless");
  expect([...pages, generations[0].report].map((page) => existsSync(page))).toEqual([false, false, true]);

  expect([(await json("report", "1")).report, (await json("report", "--bench", "1")).report]).toEqual(pages);
  expect(pages.map((page) => existsSync(page))).toEqual([true, true]);
});
