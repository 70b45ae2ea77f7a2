import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findingsOf } from "../../src/domain/bundle.ts";
import { readRecord, validateRecord } from "../../src/promotion/validate.ts";
import { bundlesIn, readBundle } from "../../src/store/bundles.ts";
import { generationFiles } from "../../src/store/generations.ts";
import { projectAt } from "../support/project.ts";
import { scratch } from "../support/scratch.ts";

test.each([
  ["test/fixtures/release-0.1.0", "0002"],
  ["example/real-model", "0001"],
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
