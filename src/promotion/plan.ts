import { existsSync } from "node:fs";
import { lstat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { type Drift, driftSince } from "../domain/candidate.ts";
import { ifMissing, Refusal, UserError } from "../domain/errors.ts";
import type { FrozenTask } from "../domain/generation.ts";
import { type Incumbent, targetMatcher } from "../domain/incumbent.ts";
import { diffOf, type Overlay, overlayBetween, withOverlay } from "../domain/overlay.ts";
import { powersOf } from "../domain/powers.ts";
import type { MeasuredRecord, PromotionRecord } from "../domain/record.ts";
import { some } from "../domain/words.ts";
import { type Apply, readApplies, type Write } from "../store/applies.ts";
import { droppedIn, filesIn, generationFiles, readRecordDigest } from "../store/generations.ts";
import { realPathIn } from "../store/incumbent.ts";
import { type CurrentSetup, differenceOf, driftOf } from "./bindings.ts";
import { expiryOf, type Lineage } from "./lineage.ts";
import { nameOf, RecordRefusal, readRecord, refusal, validateRecord } from "./validate.ts";

/** What applying a record would write. A dry run prints this, and an apply writes it. */
export interface ApplyPlan {
  /** The record's unapplied ancestors, then the record. */
  records: MeasuredRecord[];
  writes: Write[];
  diff: string;
  /** See `powersOf`. */
  powers: string[];
  /** The files of other skills that have changed since the record was measured. */
  changedSince: string[];
  /** Whether a person had turned the record down. */
  declined: boolean;
}

interface RecordInFolder {
  record: PromotionRecord;
  folder: string;
}

/** Validates a record and each unapplied ancestor, and composes their overlays. Throws a `Refusal`. */
export async function planApply(file: string, lineage: Lineage, current: CurrentSetup): Promise<ApplyPlan> {
  const { project, tree, history, promotions } = lineage;
  const { home, config } = project;
  const validate = async ({ record, folder }: RecordInFolder) => {
    const isOwn = record.digest === (await readRecordDigest(generationFiles(home, record.generation)).catch(() => {}));
    const own = isOwn ? history.get(record.generation) : undefined;
    const dropped = droppedIn(home, own);
    if (dropped) {
      const cause = `${nameOf(record)} holds the edit of generation ${dropped.id}, which was dropped.`;
      throw refusal("declined", cause, "Run evolve again: it tests the edits that are left.");
    }
    const expiry = own && expiryOf(own, lineage, record.expiresAt);
    const declined = isOwn && promotions.get(record.generation)?.state === "declined";
    return { ...(await validateRecord(record, folder, config, new Date(), expiry)), declined };
  };
  const head = { record: await readRecord(file), folder: dirname(file) };
  const last = await validate(head);
  checkNotApplied(last.record, last.overlay, tree);

  const records: MeasuredRecord[] = [];
  let { targets } = tree;
  for (const step of await ancestorsSince(head, tree)) {
    // One that does not fit has been applied, or its skill has changed. The record itself must fit either way.
    if (driftOfRecord(step.record, { ...tree, targets }).bound.length > 0) continue;
    const { record, overlay, declined } = await validate(step);
    if (declined) await checkUndoneTogether(home, record, last.record);
    records.push(record);
    targets = withOverlay(targets, overlay);
  }
  const { bound, other } = driftOfRecord(last.record, { ...tree, targets });
  if (bound.length > 0) {
    throw refusal(
      "incumbent-changed",
      `${some(bound)} changed after generation ${last.record.generation} was tested.`,
      "Restore that file, or run evolve to measure against its new contents.",
    );
  }
  records.push(last.record);
  for (const record of records) await checkSetup(record, current);

  const overlay = overlayBetween(tree.targets, withOverlay(targets, last.overlay));
  const writes = await writesOf(config.repo, tree, overlay).catch(asRefusal);
  return {
    records,
    writes,
    diff: diffOf(tree.targets, Object.fromEntries(writes.map(({ path, after }) => [path, after]))),
    powers: powersOf(tree.targets, overlay),
    changedSince: other,
    declined: last.declined,
  };
}

/** Why apply would refuse a generation of this home, if it would. */
export async function refusalOf(
  id: string,
  lineage: Lineage,
  current: CurrentSetup,
): Promise<RecordRefusal | undefined> {
  const { record } = generationFiles(lineage.project.home, id);
  try {
    if (!existsSync(record)) return refusal("unfinished", `${record} is missing.`);
    await planApply(record, lineage, current);
    return undefined;
  } catch (error) {
    if (error instanceof RecordRefusal) return error;
    throw error;
  }
}

const driftOfRecord = ({ base = {}, overlay }: PromotionRecord, tree: Incumbent): Drift =>
  driftSince(base, overlay?.paths ?? [], tree);

/** The overlay alone does not tell: it may only take back a part of what an unapplied ancestor changed. */
function checkNotApplied(record: MeasuredRecord, overlay: Overlay, tree: Incumbent): void {
  const holdsOverlay = Object.entries(overlay).every(([path, text]) => (tree.targets[path] ?? null) === text);
  const { bound, other } = driftOfRecord(record, tree);
  const relevant = record.ancestors.length > 0 ? [...bound, ...other] : bound;
  if (!holdsOverlay || relevant.some((path) => !(path in overlay))) return;
  const cause = `${nameOf(record)} is already applied.`;
  throw refusal("already-applied", cause, "`evolve rollback` undoes it.");
}

/** The ancestors from the one whose very base the working tree holds. If it holds none's, all of them. */
async function ancestorsSince({ record, folder }: RecordInFolder, tree: Incumbent): Promise<RecordInFolder[]> {
  const steps: RecordInFolder[] = [];
  for (const { generation, digest } of record.ancestors.toReversed()) {
    const { bound, other } = driftOfRecord(steps[0]?.record ?? record, tree);
    if (bound.length + other.length === 0) break;
    const files = filesIn(join(filesIn(folder).ancestors, generation));
    const ancestor = existsSync(files.record) ? await readRecord(files.record) : undefined;
    if (ancestor?.digest !== digest) {
      const cause = `${nameOf(record)} builds on generation ${generation}, whose record in ${files.folder} is missing or changed.`;
      throw refusal("ancestor-changed", cause, "Use the generation's whole folder, as evolve wrote it.");
    }
    steps.unshift({ record: ancestor, folder: files.folder });
  }
  return steps;
}

/** Naming a record asks for a declined ancestor only if the two were applied, and so taken back, as one change. */
async function checkUndoneTogether(home: string, ancestor: PromotionRecord, record: PromotionRecord): Promise<void> {
  const wrote = ({ records }: Apply, { digest }: PromotionRecord) => records.some((one) => one.digest === digest);
  const apply = (await readApplies(home, ["applied", "undone"])).findLast((one) => wrote(one, ancestor));
  if (apply && !apply.forReview && wrote(apply, record)) return;
  throw refusal(
    "declined",
    `${nameOf(record)} builds on generation ${ancestor.generation}, which was declined.`,
    `If you want that change after all, run \`evolve apply ${ancestor.generation}\` first.`,
  );
}

async function checkSetup(record: MeasuredRecord, current: CurrentSetup): Promise<void> {
  const { model, effort } = current.config.proposer ?? current.config.agent;
  const then = record.proposer?.spec;
  const proposer = then && differenceOf({ model: then.model, effort: then.effort }, { model, effort });
  const tasks = (frozen: FrozenTask[]) => current.tasks(frozen).catch(asRefusal);
  const drift = (await driftOf(record.test, { ...current, tasks })) ?? (proposer && `The proposer's ${proposer}`);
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
        "is now the same file as another target, and the record gives the two different texts");
    if (problem)
      throw refusal(
        "bad-destination",
        `${target} ${problem}.`,
        "Restore the project to how it was when the change was tested.",
      );
    writes.set(path, { path, before, after, ...(found && { mode: found.mode & 0o7777 }) });
  }
  return [...writes.values()];
}

/** A target or a task that can no longer be read, such as one whose commit is gone, is not what was measured. */
export function asRefusal(error: unknown): never {
  throw error instanceof UserError && !(error instanceof Refusal)
    ? refusal(error.code, error.message, error.hint)
    : error;
}
