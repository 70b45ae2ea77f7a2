import { expect, test } from "vitest";
import { projectAt } from "../support/project.ts";
import { scratch } from "../support/scratch.ts";

const SKILL = "example/shop/.claude/skills/changelog/SKILL.md";

test("the example stages three rules, proves them in one test, and prints a command that works", {
  timeout: 300_000,
}, async () => {
  const { home, evolve, json, read, readJson, write } = projectAt(scratch());
  await evolve("init", "--demo");
  // Whoever tried `npm start` in this checkout may have applied its rules already.
  write({ [SKILL]: read(SKILL).replace(/^- (Write|Mark) .*\n/gm, "") });
  const { exitCode, stdout, stderr } = await evolve("--generations", "3");
  expect(exitCode, stderr).toBe(0);
  expect(stdout).toMatch(
    /^0001 {2}staged$.*^0002 {2}staged$.*^0003 {2}promoted.*better, with 95% confidence.*simulated/ms,
  );
  expect(readJson("generations/0003/promotion.json")).toMatchObject({ decision: "promote", simulated: true });
  const { edits } = readJson("generations/0003/generation.json").candidate;
  expect(edits.map(({ id }) => id)).toEqual(["0001", "0002", "0003"]);

  const [, ...command] = stdout.split("\n").at(-1).trim().split(" ");
  expect((await evolve(...command)).exitCode, home).toBe(0);
  for (const rule of ["SHOP-123", "BREAKING", "2030-12-31"]) expect(read(SKILL)).toContain(rule);

  const [vague] = (await json("--generations", "1")).generations;
  expect(vague.edit).toMatchObject({ title: expect.stringContaining("customers"), screening: { fate: "useless" } });
  expect((await evolve("init", "--demo")).exitCode).toBe(3);
});
