import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import { expect, test } from "vitest";
import { ageInDays } from "../../src/domain/time.ts";
import { readRecord, validateRecord } from "../../src/promotion/validate.ts";
import { bundlesIn, findingsOf, readBundle } from "../../src/store/bundles.ts";
import { generationFiles } from "../../src/store/generations.ts";
import { clockOffBy } from "../support/clock.ts";
import { projectAt } from "../support/project.ts";
import { scratch } from "../support/scratch.ts";

test.each([
  ["test/fixtures/release-0.1.0", "0002"],
  ["test/fixtures/release-0.1.0-rounds", "0001"],
])("the generation stored in %s opens whole, and its record is valid", async (folder, id) => {
  const home = scratch();
  cpSync(join(import.meta.dirname, "../..", folder), home, { recursive: true });
  const files = generationFiles(home, id);
  const record = await readRecord(files.record);
  const config = { gate: record.test.setup.policy, promotion: { lifeDays: 30 } };
  const { overlay } = await validateRecord(record, files.folder, config, new Date(record.createdAt));
  expect(Object.keys(overlay)).toEqual(["AGENTS.md"]);
  for (const bundle of bundlesIn(files, record)) {
    expect(findingsOf(await readBundle(bundle.folder, bundle.digest)).causes).not.toEqual([]);
  }

  const { json, read } = projectAt(home);
  await json("report", id);
  expect(read(`generations/${id}/report.html`)).toContain(overlay["AGENTS.md"].trim().split("\n").at(-1).slice(0, 12));
});

// Release 0.1.0 wrote this home: an applied generation, a pending one, an open test, a finished and an unfinished
// bench, an open recheck and a note. Each of the three open jobs was cut short by a budget of 6 trials.
function releasedHome() {
  const home = scratch();
  execaSync("tar", ["-xzf", join(import.meta.dirname, "../fixtures/home-0.1.0.tar.gz"), "-C", home]);
  const { startedAt } = JSON.parse(readFileSync(join(home, "evidence/run.json"), "utf8"));
  return projectAt(home, clockOffBy(1 - ageInDays(startedAt, new Date())));
}

test("a home of the first release shows all that it holds, and its promotions apply and roll back", async () => {
  const { json, evolve, read } = releasedHome();
  expect(await json("status")).toMatchObject({
    run: { command: "run", generations: ["0003"], spent: { trials: 5 } },
    applied: { generations: ["0001"] },
    pending: [{ id: "0002" }],
    unfinished: ["0003"],
    blocked: [],
  });
  for (const args of [["1"], ["2"], ["3"], ["--bench", "1"]])
    expect((await evolve("report", ...args)).exitCode).toBe(0);
  await json("apply", "2");
  expect(read("AGENTS.md")).toBe("# Rules\nalpha\nbeta\n");
  for (const _apply of ["0002", "0001"]) await json("rollback");
  expect(read("AGENTS.md")).toBe("# Rules\n");
});

test("the test, the bench and the recheck that the first release left open resume, and repeat no trial", async () => {
  const { json, evolve, trials } = releasedHome();
  const { generations, spent } = await json("--overlay", "overlays/gamma");
  expect(generations).toMatchObject([{ id: "0003", decision: "promote", trials: spent.trials + 5 }]);
  const rechecked = await json("recheck");
  expect([rechecked.finding, rechecked.verdicts[0].trials]).toEqual(["holds", rechecked.spent.trials + 6]);
  const before = trials().length;
  const bench = JSON.parse((await evolve("bench", "--overlay", "overlays/beta", "--runs", "2", "--json")).stdout);
  expect([bench.id, bench.spent.trials]).toEqual(["0002", trials().length - before + 6]);
});
