import { basename, dirname, join, relative } from "node:path";
import { composed } from "../domain/candidate.ts";
import { digestOfJson } from "../domain/digest.ts";
import { describeScreening } from "../domain/edit.ts";
import { UserError } from "../domain/errors.ts";
import { type Generation, generationSchema, type TestLine, testLineSchema } from "../domain/generation.ts";
import { type RuleTally, tallyRules } from "../domain/house-rules.ts";
import { diffOf, type Overlay } from "../domain/overlay.ts";
import { powersOf } from "../domain/powers.ts";
import type { Project } from "../domain/project.ts";
import { type PromotionRecord, recordSchema } from "../domain/record.ts";
import type { Redact } from "../domain/redact.ts";
import { stepsIn } from "../domain/test-steps.ts";
import { isScored } from "../domain/trial.ts";
import { shellWord } from "../domain/words.ts";
import { type Fate, fateOf, type Lineage, pathThrough } from "../promotion/lineage.ts";
import { readJson } from "../store/documents.ts";
import {
  filesIn,
  type GenerationFiles,
  generationFiles,
  readBase,
  readEdit,
  readOverlay,
} from "../store/generations.ts";
import { readJournal } from "../store/journal.ts";
import { CONFIG_NAME } from "../store/layout.ts";

export type Concluded = Generation & Required<Pick<Generation, "outcome">>;
export const isConcluded = (generation: Generation): generation is Concluded => Boolean(generation.outcome);

/** What the summary and the page tell of a generation. */
export interface Subject {
  generation: Concluded;
  fate?: Fate;
  /** For a generation that repeats another, this is the other's. */
  record: PromotionRecord;
  /** The earlier promotions that are applied with this one. */
  carried: Generation[];
  /** For a promotion, all that apply writes. Otherwise the candidate's change or, without one, the edit that was screened. */
  diff: string;
  /** The part of `diff` that this generation's test measured. */
  ownDiff: string;
  /** The edits in `diff`, oldest first, each with what its screen saw. */
  edits: Record<"id" | "title" | "evidence", string>[];
  flags: string[];
  /** How often each arm kept each house rule, in words. */
  rules: Record<"name" | "incumbent" | "candidate", string>[];
  /** The log of this generation's own test. */
  lines: TestLine[];
  /** A record is of no use once an ancestor that it carries has expired. */
  expiresAt: string;
  unsandboxed: boolean;
  /** Only for a promotion that can be applied. */
  command?: string;
}

export async function readSubject(generation: Concluded, lineage: Lineage, redact: Redact): Promise<Subject> {
  const { project, history } = lineage;
  const judged = history.get(generation.repeats ?? generation.id) ?? generation;
  const fate = fateOf(judged, lineage);
  const files = generationFiles(project.home, generation.repeats ?? generation.id);
  const record = await readJson(files.record, recordSchema);
  const { ancestors } = judged;
  const unapplied = fate === "pending" ? pathThrough(ancestors, lineage).ancestors.map(({ id }) => id) : ancestors;
  const copies = record.decision === "promote" ? unapplied.map((id) => filesIn(join(files.ancestors, id))) : [];
  const carried = await Promise.all(copies.map(({ state }) => readJson(state, generationSchema)));
  const overlay = await measuredOverlay(files, record);
  const base = await readBase(files);
  const steps = await Promise.all(
    copies.map(async (copy) => ({ base: await readBase(copy), overlay: await readOverlay(copy.overlay) })),
  );
  const { id, edit, candidate } = generation;
  const screened = !candidate && edit?.screening ? { ...edit, id, screening: edit.screening } : undefined;
  const whole = screened ? await readEdit(files) : composed([...steps, { base, overlay }]);
  const edits = screened ? [screened] : [...carried, generation].flatMap((one) => one.candidate?.edits ?? []);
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
    edits: edits.map(({ id, title, screening }) => ({
      id,
      title: redact(title),
      evidence: describeScreening(screening),
    })),
    rules: rulesIn(lines),
    lines: generation.repeats ? [] : lines,
    flags: [...new Set([...powersOf(whole.base, whole.overlay), ...flags].map(redact))],
    command: fate === "pending" ? applyCommand(project, files.record, unsandboxed) : undefined,
  };
}

/** Only pairs count, so that both arms are scored on the same tasks. */
function rulesIn(lines: TestLine[]): Subject["rules"] {
  const { pairs } = stepsIn(lines);
  const [incumbent = [], candidate = []] = (["incumbent", "candidate"] as const).map((arm) =>
    tallyRules(pairs.flatMap((pair) => pair[arm].result ?? []).filter(isScored)),
  );
  const kept = (tallies: RuleTally[], rule: string): string => {
    const tally = tallies.find(({ name }) => name === rule);
    return tally?.applied ? `${tally.kept} of ${tally.applied}` : "no occasion";
  };
  const names = new Set([...incumbent, ...candidate].map(({ name }) => name));
  return [...names].map((name) => ({ name, incumbent: kept(incumbent, name), candidate: kept(candidate, name) }));
}

/** A verdict must not be shown above text that it was not about. */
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
