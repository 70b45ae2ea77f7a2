import { cp, rm } from "node:fs/promises";
import { join } from "node:path";
import { digestOf } from "../domain/digest.ts";
import type { FrozenTest, Generation, TestLine } from "../domain/generation.ts";
import { digestOfText, type Overlay } from "../domain/overlay.ts";
import type { Project } from "../domain/project.ts";
import {
  digestOfRecord,
  type PromotionRecord,
  RECORD_VERSION,
  type RecordMeasurement,
  recordSchema,
} from "../domain/record.ts";
import type { Targets } from "../domain/targets.ts";
import { daysAfter, latestOf } from "../domain/time.ts";
import type { Verdict } from "../domain/verdict.ts";
import { campaignOf } from "../gate/campaign.ts";
import { readJson } from "../store/documents.ts";
import { writeDurably, writeJson } from "../store/durable.ts";
import { generationFiles } from "../store/generations.ts";
import { jsonLines } from "../store/journal.ts";

export interface Tested {
  base: Targets;
  overlay: Overlay;
  test: FrozenTest;
  lines: TestLine[];
  verdict: Verdict;
}

/** A generation that tested no candidate. */
export interface Untested {
  decision: "keep_incumbent" | "insufficient_evidence";
  reasons: string[];
  /** False when only the budget ended it, so that the next run resumes it. */
  closed: boolean;
}

/** Writes promotion.json and trials.jsonl, beside copies of the ancestors that it needs in order to apply anywhere. */
export async function writeRecord(
  { home, config }: Project,
  generation: Generation,
  finding: Tested | Untested,
): Promise<PromotionRecord> {
  const files = generationFiles(home, generation.id);
  const measurement = "verdict" in finding ? await measurementOf(generation, finding, files.trials) : undefined;
  // The clock may have been set back since the test began.
  const createdAt = latestOf(new Date().toISOString(), measurement?.oldestPairAt ?? "");
  const { decision, reasons } = "verdict" in finding ? finding.verdict : finding;
  const ancestors = await Promise.all(
    generation.ancestors.map(async (id) => {
      const ancestor = generationFiles(home, id);
      if (decision === "promote") await copyForApply(ancestor.folder, join(files.ancestors, id));
      return { generation: id, digest: (await readJson(ancestor.record, recordSchema)).digest };
    }),
  );
  const record = {
    schemaVersion: RECORD_VERSION,
    createdAt,
    expiresAt: daysAfter(measurement?.oldestPairAt ?? createdAt, config.promotion.lifeDays),
    decision,
    simulated: generation.simulated,
    generation: generation.id,
    reasons,
    ancestors,
    proposer: generation.proposer,
    bundle: generation.bundle,
    laterBundles: generation.laterBundles,
    ...measurement,
  } as const;
  const sealed = { ...record, digest: digestOfRecord(record) };
  await writeJson(files.record, sealed);
  return sealed;
}

async function measurementOf(
  { candidate }: Generation,
  { base, overlay, test, lines, verdict }: Tested,
  trialsFile: string,
): Promise<RecordMeasurement> {
  if (!candidate) throw new Error("A generation was tested without a candidate.");
  const trials = jsonLines(lines);
  await writeDurably(trialsFile, trials);
  const paths = Object.keys({ ...base, ...overlay }).sort();
  return {
    verdict,
    campaign: campaignOf(test, test.setup.policy).summary,
    overlay: { digest: candidate.overlay, paths: Object.keys(overlay), flags: candidate.flags },
    base: Object.fromEntries(paths.map((path) => [path, digestOfText(base[path])])),
    test,
    oldestPairAt: lines.find(({ event }) => event.type === "issued" && event.trial.pair !== undefined)?.at,
    log: lines.map(({ event }) => event),
    trials: digestOf(trials),
  };
}

async function copyForApply(from: string, to: string): Promise<void> {
  await rm(to, { recursive: true, force: true });
  const skipped = ["ancestors", "report.html"].map((name) => join(from, name));
  await cp(from, to, { recursive: true, filter: (path) => !skipped.includes(path) });
}
