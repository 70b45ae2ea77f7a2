import { existsSync } from "node:fs";
import { basename, dirname, join, relative, sep } from "node:path";
import { composed } from "../domain/candidate.ts";
import { digestOfJson } from "../domain/digest.ts";
import { describeScreening, type StagedEdit } from "../domain/edit.ts";
import { UserError } from "../domain/errors.ts";
import { type Generation, generationSchema, type TestLine, testLineSchema } from "../domain/generation.ts";
import { type RuleTally, tallyRules } from "../domain/house-rules.ts";
import { diffOf, type Overlay } from "../domain/overlay.ts";
import { powersOf } from "../domain/powers.ts";
import type { Project } from "../domain/project.ts";
import { isMeasured, type PromotionRecord, recordSchema } from "../domain/record.ts";
import type { ChangeSize } from "../domain/size.ts";
import { stepsIn } from "../domain/test-steps.ts";
import { isScored } from "../domain/trial.ts";
import type { Verdict } from "../domain/verdict.ts";
import { shellWord } from "../domain/words.ts";
import { retold } from "../gate/replay.ts";
import { expiryWithAncestors, type Lineage, pathThrough } from "../promotion/lineage.ts";
import { readJson } from "../store/documents.ts";
import {
  filesIn,
  type GenerationFiles,
  generationFiles,
  readBase,
  readEdit,
  readOverlay,
  readSize,
} from "../store/generations.ts";
import { readJournal } from "../store/journal.ts";
import { CONFIG_NAME } from "../store/layout.ts";
import type { EditStanding, PromotionStanding, Standings } from "./standing.ts";

export type Concluded = Generation & Required<Pick<Generation, "outcome">>;
export const isConcluded = (generation: Generation): generation is Concluded => Boolean(generation.outcome);

/** A generation, and the address of its page from another generation's. */
export interface GenerationLink {
  id: string;
  href: string;
}

export interface ShownEdit extends GenerationLink {
  title: string;
  rationale: string;
  /** What it was written for, and what its screen saw. */
  evidence: string;
  /** Missing if the folder of the generation that proposed it is gone. */
  diff?: string;
  standing?: EditStanding;
}

/** What the summary and the page tell of a generation. */
export interface Subject {
  generation: Concluded;
  /** For a generation that repeats another, these are the other's. */
  record: PromotionRecord;
  verdict?: Verdict;
  standing?: PromotionStanding;
  size?: ChangeSize;
  /** The promotions that it was built on, oldest first. */
  parents: GenerationLink[];
  /** The ids of the earlier promotions that are applied with this one. */
  carried: string[];
  /** For a promotion, all that apply writes. Otherwise the candidate's change or, without one, the edit that was screened. */
  diff: string;
  /** The part of `diff` that this generation's test measured. */
  ownDiff: string;
  /** The edits in `diff`, oldest first. */
  edits: ShownEdit[];
  flags: string[];
  /** How often each arm kept each house rule, in words. */
  rules: Record<"name" | "incumbent" | "candidate", string>[];
  /** The log of this generation's own test. */
  lines: TestLine[];
  expiresAt: string;
  unsandboxed: boolean;
  /** Each only where it is of use: `apply` would be accepted, and `measure` would size a promotion. */
  commands: { apply?: string; measure?: string };
  /** How many trials `commands.measure` takes. */
  sampleTrials: number;
}

export async function readSubject(generation: Concluded, standings: Standings): Promise<Subject> {
  const { lineage, redact } = standings;
  const { project, history } = lineage;
  const judged = history.get(generation.repeats ?? generation.id) ?? generation;
  const standing = standings.promotions.get(judged.id);
  const files = generationFiles(project.home, generation.repeats ?? generation.id);
  const record = await readJson(files.record, recordSchema);
  const { ancestors } = judged;
  const isPending = standing?.state === "pending";
  const unapplied = isPending ? pathThrough(ancestors, lineage).ancestors.map(({ id }) => id) : ancestors;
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
  const flags = [...carried, generation].flatMap(({ candidate }) => candidate?.flags ?? []);
  const unsandboxed = Boolean(record.test?.tasks.some(({ sandbox }) => sandbox === "none"));
  const root = rootOf(project);
  const command = (...words: string[]): string => commandLine(project, words, unsandboxed);
  return {
    ...{ generation, record, unsandboxed },
    verdict: isMeasured(record) ? retold(record) : undefined,
    // Reports travel, so they name no path outside the project.
    standing:
      standing?.state === "blocked"
        ? { ...standing, reason: redact(standing.reason.replaceAll(root + sep, "")) }
        : standing,
    size: await readSize(files),
    parents: parentsOf(judged, lineage).map((parent) => linkTo(project, parent)),
    carried: carried.map((one) => one.id),
    diff: redact(diffOf(whole.base, whole.overlay)),
    ownDiff: redact(diffOf(base, overlay)),
    edits: await Promise.all(edits.map((one) => shownEdit(one, standings))),
    rules: rulesIn(lines),
    lines: generation.repeats ? [] : lines,
    flags: [...new Set([...powersOf(whole.base, whole.overlay), ...flags].map(redact))],
    expiresAt: expiryWithAncestors(judged, lineage),
    commands: {
      apply: isPending ? command("apply", relative(root, files.record)) : undefined,
      measure: isPending || standing?.state === "applied" ? command("bench", "--generation", judged.id) : undefined,
    },
    sampleTrials: 2 * project.config.bench.runs * (record.test?.tasks.length ?? 0),
  };
}

async function shownEdit({ id, title, rationale, screening }: StagedEdit, standings: Standings): Promise<ShownEdit> {
  const { lineage, edits, redact } = standings;
  const change = await readEdit(generationFiles(lineage.project.home, id)).catch(() => undefined);
  const source = screening.source
    ? `It addresses the train task ${screening.source}, which the agent had failed. `
    : "";
  return {
    ...linkTo(lineage.project, id),
    title: redact(title),
    rationale: redact(rationale),
    evidence: source + describeScreening(screening),
    diff: change && redact(diffOf(change.base, change.overlay)),
    standing: edits.get(id),
  };
}

/** Its unapplied ancestors or, without any, the applied promotion that left the text which it started from. */
export function parentsOf({ id, ancestors, incumbent }: Generation, { history }: Lineage): string[] {
  if (ancestors.length > 0) return ancestors;
  const maker = [...history.values()].findLast(
    (one) =>
      Number(one.id) < Number(id) &&
      one.outcome?.verdict?.decision === "promote" &&
      one.candidate?.targets === incumbent,
  );
  return maker ? [maker.id] : [];
}

/** An old page is removed with its transcripts, and the lineage then has the rest. */
const linkTo = ({ home }: Project, id: string): GenerationLink => ({
  id,
  href: existsSync(generationFiles(home, id).report) ? `../${id}/report.html` : `../index.html#generation-${id}`,
});

/** Only pairs count, so that both arms are scored on the same tasks. */
function rulesIn(lines: TestLine[]): Subject["rules"] {
  const { pairs } = stepsIn(lines);
  const [incumbent = [], candidate = []] = (["incumbent", "candidate"] as const).map((arm) =>
    tallyRules(pairs.flatMap((pair) => pair[arm].result ?? []).filter(isScored)),
  );
  const kept = (tallies: RuleTally[], rule: string): string => {
    const tally = tallies.find(({ name }) => name === rule);
    return tally?.applied ? `${tally.kept} of ${tally.applied}` : "never applied";
  };
  const names = new Set([...incumbent, ...candidate].map(({ name }) => name));
  return [...names].map((name) => ({ name, incumbent: kept(incumbent, name), candidate: kept(candidate, name) }));
}

/** A verdict must not be shown above text that it was not about. */
export async function measuredOverlay(files: GenerationFiles, record: PromotionRecord): Promise<Overlay> {
  if (!record.overlay) return {};
  const overlay = await readOverlay(files.overlay);
  if (digestOfJson(overlay) === record.overlay.digest) return overlay;
  throw new UserError({
    code: "overlay-changed",
    message: `${files.overlay} was edited after it was measured.`,
    hint: "Undo the edit, or measure the new text with `evolve run --overlay`.",
  });
}

const rootOf = ({ home }: Project): string => (basename(home) === ".evolve" ? dirname(home) : home);

/** A command to run in the project's folder. */
function commandLine(project: Project, words: string[], unsandboxed: boolean): string {
  const { configFile } = project;
  const config = basename(configFile) === CONFIG_NAME ? [] : ["--config", relative(rootOf(project), configFile)];
  return ["evolve", ...words, ...config, ...(unsandboxed ? ["--unsafe-no-sandbox"] : [])].map(shellWord).join(" ");
}
