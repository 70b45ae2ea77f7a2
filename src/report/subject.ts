import { basename, dirname, join, relative } from "node:path";
import { composed } from "../domain/candidate.ts";
import { digestOfJson } from "../domain/digest.ts";
import { UserError } from "../domain/errors.ts";
import { type Generation, type GenerationOutcome, generationSchema, testLineSchema } from "../domain/generation.ts";
import { diffOf, type Overlay } from "../domain/overlay.ts";
import { powersOf } from "../domain/powers.ts";
import type { Project } from "../domain/project.ts";
import { isMeasured, type PromotionRecord, recordSchema } from "../domain/record.ts";
import type { Redact } from "../domain/redact.ts";
import { shellWord } from "../domain/words.ts";
import { readJson } from "../store/documents.ts";
import { filesIn, type GenerationFiles, generationFiles, readBase, readOverlay } from "../store/generations.ts";
import { readJournal } from "../store/journal.ts";
import { CONFIG_NAME } from "../store/layout.ts";
import { type Gaps, gapsOf } from "./gaps.ts";
import { type RuleScore, ruleScoresOf } from "./rules.ts";

/** What has become of a promotion. */
export type Fate = "pending" | "applied" | "declined" | "expired" | "outdated";

export type Concluded = Generation & { outcome: GenerationOutcome };

/** A generation, and where it stands among the others. */
export interface Placed {
  generation: Concluded;
  /** The ids of the promotions that its record would write with it. */
  unapplied: string[];
  fate?: Fate;
}

/** What the summary and the first screen of the page both tell. */
export interface Subject extends Omit<Placed, "unapplied"> {
  /** For a generation that repeats another, this is the other's. */
  record: PromotionRecord;
  /** The earlier promotions that are applied with this one. */
  carried: Generation[];
  /** For a promotion, all that apply writes. Otherwise the candidate's change. Empty without a candidate. */
  diff: string;
  /** The part of `diff` that this generation's test measured. */
  ownDiff: string;
  flags: string[];
  /** Only for a promotion. */
  gaps?: Gaps;
  rules: RuleScore[];
  /** A record is of no use once an ancestor that it carries has expired. */
  expiresAt: string;
  unsandboxed: boolean;
  /** Only for a promotion that can be applied. */
  command?: string;
}

export async function readSubject(project: Project, placed: Placed, redact: Redact): Promise<Subject> {
  const { generation, unapplied, fate } = placed;
  const files = generationFiles(project.home, generation.repeats ?? generation.id);
  const record = await readJson(files.record, recordSchema);
  const copies = record.decision === "promote" ? unapplied.map((id) => filesIn(join(files.ancestors, id))) : [];
  const carried = await Promise.all(copies.map(({ state }) => readJson(state, generationSchema)));
  const overlay = await measuredOverlay(files, record);
  const base = await readBase(files);
  const steps = await Promise.all(
    copies.map(async (copy) => ({ base: await readBase(copy), overlay: await readOverlay(copy.overlay) })),
  );
  const whole = composed([...steps, { base, overlay }]);
  const lines = await readJournal(files.trials, testLineSchema);
  const [expiresAt = record.expiresAt] = [record, ...carried.flatMap(({ outcome }) => outcome ?? [])]
    .map((one) => one.expiresAt)
    .sort();
  const flags = [...carried, generation].flatMap(({ candidate }) => candidate?.flags ?? []);
  const unsandboxed = Boolean(record.test?.tasks.some(({ sandbox }) => sandbox === "none"));
  return {
    ...{ generation, fate, record, carried, expiresAt, unsandboxed },
    diff: redact(diffOf(whole.base, whole.overlay)),
    ownDiff: redact(diffOf(base, overlay)),
    gaps: record.decision === "promote" && isMeasured(record) ? gapsOf(record) : undefined,
    rules: ruleScoresOf(lines),
    flags: [...new Set([...powersOf(whole.base, whole.overlay), ...flags].map(redact))],
    command: fate === "pending" ? applyCommand(project, files.record, unsandboxed) : undefined,
  };
}

/** A verdict must not stand above text that it was not about. */
async function measuredOverlay(files: GenerationFiles, record: PromotionRecord): Promise<Overlay> {
  if (!record.overlay) return {};
  const overlay = await readOverlay(files.overlay);
  if (digestOfJson(overlay) === record.overlay.digest) return overlay;
  throw new UserError({
    code: "overlay-changed",
    message: `${files.overlay} was edited after it was measured.`,
    hint: "Undo the edit, or measure the new text with `evolve run --overlay`.",
  });
}

/** Reports travel, so it names no path outside the project. */
function applyCommand({ home, configFile }: Project, record: string, unsandboxed: boolean): string {
  const root = basename(home) === ".evolve" ? dirname(home) : home;
  const config = basename(configFile) === CONFIG_NAME ? [] : ["--config", relative(root, configFile)];
  const unsafe = unsandboxed ? ["--unsafe-no-sandbox"] : [];
  return ["evolve", "apply", relative(root, record), ...config, ...unsafe].map(shellWord).join(" ");
}
