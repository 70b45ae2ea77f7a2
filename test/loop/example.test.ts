import { join } from "node:path";
import { expect, test } from "vitest";
import { projectAt } from "../support/project.ts";
import { scratch } from "../support/scratch.ts";

const SKILL = "example/shop/.claude/skills/changelog/SKILL.md";

test("the example promotes two rules, drops a useless one, and prints a command that works", {
  timeout: 300_000,
}, async () => {
  const { home, evolve, read, readJson, write } = projectAt(scratch());
  await evolve("init", "--demo");
  // Whoever tried `npm start` in this checkout may have applied its rules already.
  write({ [SKILL]: read(SKILL).replace(/^- (Write|Mark) .*\n/gm, "") });
  const { exitCode, stdout, stderr } = await evolve("--generations", "3");
  expect(exitCode, stderr).toBe(0);
  const records = ["0001", "0002", "0003"].map((id) => readJson(join("generations", id, "promotion.json")));
  expect(records.map(({ decision, simulated }) => [decision, simulated])).toEqual([
    ["promote", true],
    ["keep_incumbent", true],
    ["promote", true],
  ]);
  expect(records[1].verdict.trials).toBeLessThan(20);
  expect(stdout).toMatch(/simulated/);

  const [, ...command] = stdout.split("\n").at(-1).trim().split(" ");
  expect((await evolve(...command)).exitCode, home).toBe(0);
  expect(read(SKILL)).toMatch(/SHOP-123[\s\S]*BREAKING/);
  expect((await evolve("init", "--demo")).exitCode).toBe(3);
});
