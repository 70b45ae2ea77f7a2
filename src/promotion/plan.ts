import { existsSync } from "node:fs";
import { lstat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { ifMissing, Refusal, UserError } from "../domain/errors.ts";
import type { AgentStamp } from "../domain/generation.ts";
import { type Incumbent, targetMatcher } from "../domain/incumbent.ts";
import { diffOf, digestOfText, type Overlay, overlayBetween, withOverlay } from "../domain/overlay.ts";
import type { Project } from "../domain/project.ts";
import type { MeasuredRecord, PromotionRecord } from "../domain/record.ts";
import type { Targets } from "../domain/targets.ts";
import { some } from "../domain/words.ts";
import type { Write } from "../store/applies.ts";
import { filesIn } from "../store/generations.ts";
import { readIncumbent, realPathIn } from "../store/incumbent.ts";
import { differenceOf, driftOf, type Present } from "./bindings.ts";
import { refusal } from "./refusal.ts";
import { nameOf, readRecord, validateRecord } from "./validate.ts";

/** What applying a record would write. A dry run prints this, and an apply writes it. */
export interface ApplyPlan {
  /** The record's unapplied ancestors, then the record. */
  records: MeasuredRecord[];
  agent: AgentStamp;
  writes: Write[];
  folders: string[];
  diff: string;
}

interface Step {
  record: PromotionRecord;
  folder: string;
}

/** Validates a record and each unapplied ancestor, and composes their overlays. Throws a `Refusal`. */
export async function planApply(file: string, project: Project, present: Present, now: Date): Promise<ApplyPlan> {
  const { config } = project;
  const head = { record: await readRecord(file), folder: dirname(file) };
  const last = await validateRecord(head.record, head.folder, config, now);
  const incumbent = await readIncumbent(project).catch(asRefusal);
  checkNotApplied(last.record, last.overlay, incumbent.targets);
  const unapplied = await unappliedAncestors(head, incumbent.targets);
  const steps = [
    ...(await Promise.all(unapplied.map((step) => validateRecord(step.record, step.folder, config, now)))),
    last,
  ];

  let targets = incumbent.targets;
  for (const { record, overlay } of steps) {
    checkBase(record, targets);
    await checkPresent(record, present);
    targets = withOverlay(targets, overlay);
  }
  const overlay = overlayBetween(incumbent.targets, targets);
  const writes = await writesOf(config.repo, incumbent, overlay).catch(asRefusal);
  return {
    records: steps.map(({ record }) => record),
    agent: last.record.test.agent,
    writes,
    folders: missingFolders(config.repo, writes),
    diff: diffOf(incumbent.targets, Object.fromEntries(writes.map(({ path, after }) => [path, after]))),
  };
}

export async function wouldApply(file: string, project: Project, present: Present): Promise<boolean> {
  try {
    return existsSync(file) && Boolean(await planApply(file, project, present, new Date()));
  } catch (error) {
    if (error instanceof Refusal) return false;
    throw error;
  }
}

/** The overlay alone does not tell: it may only take back a part of what an unapplied ancestor changed. */
function checkNotApplied(record: MeasuredRecord, overlay: Overlay, targets: Targets): void {
  const holdsOverlay = Object.entries(overlay).every(([path, text]) => (targets[path] ?? null) === text);
  if (!holdsOverlay || changedSince(record, targets).some((path) => !(path in overlay))) return;
  const cause = `${nameOf(record)} is already applied: its base has changed to its overlay.`;
  throw refusal("already-applied", cause, "`evolve rollback` undoes it.");
}

/** The ancestors from the one whose base the working tree holds. If it holds none's, all of them. */
async function unappliedAncestors({ record, folder }: Step, targets: Targets): Promise<Step[]> {
  const steps: Step[] = [];
  let oldest = record;
  for (const { generation, digest } of record.ancestors.toReversed()) {
    if (changedSince(oldest, targets).length === 0) break;
    const files = filesIn(join(filesIn(folder).ancestors, generation));
    const ancestor = existsSync(files.record) ? await readRecord(files.record) : undefined;
    if (ancestor?.digest !== digest) {
      const cause = `${nameOf(record)} builds on generation ${generation}, whose record in ${files.folder} is missing or changed.`;
      throw refusal("ancestor-changed", cause, "Use the generation's whole folder, as evolve wrote it.");
    }
    steps.unshift({ record: ancestor, folder: files.folder });
    oldest = ancestor;
  }
  return steps;
}

const changedSince = ({ base = {} }: PromotionRecord, targets: Targets): string[] =>
  Object.keys({ ...base, ...targets }).filter((path) => (base[path] ?? null) !== digestOfText(targets[path]));

function checkBase(record: MeasuredRecord, targets: Targets): void {
  const changed = changedSince(record, targets);
  if (changed.length === 0) return;
  throw refusal(
    "incumbent-changed",
    `${some(changed)} changed after generation ${record.generation} was benchmarked.`,
    "Restore that file, or run evolve to measure against its new contents.",
  );
}

async function checkPresent(record: MeasuredRecord, present: Present): Promise<void> {
  const { model, effort } = present.config.proposer ?? present.config.agent;
  const then = record.proposer?.spec;
  const proposer = then && differenceOf({ model: then.model, effort: then.effort }, { model, effort });
  const tasks = (ids: string[]) => present.tasks(ids).catch(asRefusal);
  const drift = (await driftOf(record.test, { ...present, tasks })) ?? (proposer && `The proposer's ${proposer}`);
  if (drift) throw refusal("binding-changed", `${nameOf(record)} no longer matches this project. ${drift}`);
}

/** One write for each real file: a link stays a link, and the file behind it changes. */
async function writesOf(repo: string, incumbent: Incumbent, overlay: Overlay): Promise<Write[]> {
  const isTarget = targetMatcher(incumbent);
  const writes = new Map<string, Write>();
  for (const [target, after] of Object.entries(overlay)) {
    const path = await realPathIn(repo, target);
    const before = incumbent.targets[target] ?? null;
    const found = await lstat(join(repo, path)).catch(ifMissing);
    const problem =
      (!isTarget(target) && "is not a target of this project") ||
      (found && before === null && "is in the way of a new target") ||
      (writes.has(path) &&
        writes.get(path)?.after !== after &&
        "is one file with another target, which was measured apart");
    if (problem)
      throw refusal("bad-destination", `${target} ${problem}.`, "Restore the project to how it was measured.");
    writes.set(path, { path, before, after, ...(found && { mode: found.mode & 0o7777 }) });
  }
  return [...writes.values()];
}

function missingFolders(repo: string, writes: Write[]): string[] {
  const above = (path: string): string[] => (existsSync(join(repo, path)) ? [] : [path, ...above(dirname(path))]);
  return [...new Set(writes.flatMap(({ path }) => above(dirname(path))))].sort((a, b) => b.length - a.length);
}

/** A target or a task that can no longer be read, such as one whose commit is gone, is not what was measured. */
function asRefusal(error: unknown): never {
  throw error instanceof UserError && !(error instanceof Refusal)
    ? refusal(error.code, error.message, error.hint)
    : error;
}
