import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname } from "node:path";
import { type Config, MOST_LIFE_DAYS } from "../domain/config.ts";
import { digestOf, digestOfJson } from "../domain/digest.ts";
import { ifMissing, messageOf, Refusal } from "../domain/errors.ts";
import { testLineSchema } from "../domain/generation.ts";
import type { Overlay } from "../domain/overlay.ts";
import { parseInput } from "../domain/parse.ts";
import { weakerThan } from "../domain/policy.ts";
import {
  digestOfRecord,
  isMeasured,
  type MeasuredRecord,
  type PromotionRecord,
  RECORD_VERSION,
  recordSchema,
} from "../domain/record.ts";
import { DAY } from "../domain/time.ts";
import { GATE_VERSION } from "../gate/gate.ts";
import type { TestLog } from "../gate/proof/log.ts";
import { gainOf } from "../gate/proof/pair.ts";
import { replayProof } from "../gate/proof/replay.ts";
import { canReplay, withCounts } from "../gate/replay.ts";
import { bundlesIn, readBundle } from "../store/bundles.ts";
import { parseJson, readText } from "../store/documents.ts";
import { filesIn, readOverlay } from "../store/generations.ts";
import { readJournal } from "../store/journal.ts";

/** Clocks on two machines differ by this much without anyone's record being forged. */
const CLOCK_SKEW = 5 * 60_000;
const COPY_WHOLE = "Use the generation's whole folder, as evolve wrote it.";

export async function readRecord(file: string): Promise<PromotionRecord> {
  if (!existsSync(file) && existsSync(filesIn(dirname(file)).incumbent)) throw unfinished();
  const text = await readText(file);
  try {
    const value = parseJson(text, file);
    const version = (value as { schemaVersion?: unknown } | null)?.schemaVersion;
    if (version === RECORD_VERSION) return parseInput(recordSchema, value, file);
    throw new Error(
      `its schemaVersion is ${JSON.stringify(version) ?? "missing"}, and this evolve reads ${RECORD_VERSION}`,
    );
  } catch (error) {
    const hint = "Give a promotion.json as evolve wrote it. If a newer evolve wrote it, upgrade.";
    throw refusal("unknown-schema", `The record has an unknown schema: ${messageOf(error)}.`, hint);
  }
}

/** Checks all that a record claims about itself and its folder, and gives the overlay that it measured. */
export async function validateRecord(
  record: PromotionRecord,
  folder: string,
  config: Config,
  now: Date,
  expiresAt = record.expiresAt,
): Promise<{ record: MeasuredRecord; overlay: Overlay }> {
  await checkDate(record, folder, now);
  checkLife(record, config.promotion.lifeDays, Date.parse(expiresAt) <= now.getTime());
  checkDecision(record);
  const weaker = weakerThan(record.test.setup.policy, config.gate);
  if (weaker.length > 0)
    throw refusal("weak-policy", `The record's policy is weaker than the project's. ${weaker.join(" ")}`);
  checkReplay(record);
  const overlay = await checkFolder(record, folder);
  // Last, so that an edit is named by what it broke wherever that can be told.
  if (digestOfRecord(record) !== record.digest) {
    throw refusal("record-edited", `${nameOf(record)} does not match its own digest: it was edited.`, COPY_WHOLE);
  }
  return { record, overlay };
}

export const nameOf = ({ generation }: PromotionRecord): string => `The record of generation ${generation}`;

/** A record whose trials are dated in the future too was written under a wrong clock, or is being read under one. */
async function checkDate(record: PromotionRecord, folder: string, now: Date): Promise<void> {
  const isAhead = (time: string): boolean => Date.parse(time) > now.getTime() + CLOCK_SKEW;
  if (!isAhead(record.createdAt)) return;
  const lines = await readJournal(filesIn(folder).trials, testLineSchema).catch(() => []);
  if (lines.some(({ at }) => Date.parse(at) > now.getTime())) return;
  const cause = `${nameOf(record)} is dated in the future, unlike its trials: createdAt is ${record.createdAt}.`;
  throw refusal("future-dated", cause, "Check the clocks of both machines.");
}

function checkLife(record: PromotionRecord, lifeDays: number, hasExpired: boolean): void {
  if (hasExpired) throw refusal("expired", `${nameOf(record)} expired at ${record.expiresAt}.`);
  const [created, expires] = [Date.parse(record.createdAt), Date.parse(record.expiresAt)];
  const days = (expires - Math.min(created, Date.parse(record.oldestPairAt ?? record.createdAt))) / DAY;
  if (days > lifeDays + 1 / DAY) {
    throw refusal(
      "over-long-life",
      `${nameOf(record)} has too long a life: it expires ${Math.ceil(days)} days after its test began, and ` +
        `promotion.lifeDays allows ${lifeDays} (at most ${MOST_LIFE_DAYS}).`,
    );
  }
}

function checkDecision(record: PromotionRecord): asserts record is MeasuredRecord {
  const { verdict, decision, reasons } = record;
  if (decision === "insufficient_evidence" && verdict && "closed" in verdict && !verdict.closed) {
    throw unfinished(` Its verdict so far is ${decision}, not promote.`);
  }
  if (decision !== "promote") {
    const cause = `${nameOf(record)} has the verdict ${decision}, not promote. ${reasons[0] ?? ""}`.trim();
    throw refusal("not-promoted", cause, "Only a promotion can be applied.");
  }
  if (!isMeasured(record)) {
    throw refusal(
      "not-reproduced",
      `${nameOf(record)} says promote, but holds no test whose replay gives that verdict.`,
    );
  }
}

function checkReplay(record: MeasuredRecord): void {
  const { gateVersion } = record.test;
  if (!canReplay(gateVersion)) {
    throw refusal(
      "gate-version",
      `${nameOf(record)} is from gate version ${gateVersion}, which this evolve (gate version ${GATE_VERSION}) cannot check.`,
    );
  }
  const notReproduced = (why: string) =>
    refusal(
      "not-reproduced",
      `Replaying the gate over the record's log does not reproduce its verdict. ${why}`,
      COPY_WHOLE,
    );
  let replayed: TestLog;
  try {
    replayed = replayProof(record.test, withCounts(record.test, record.log));
  } catch (error) {
    throw notReproduced(messageOf(error));
  }
  const { ending, pairs, proof } = replayed.state;
  if (!ending) throw notReproduced("The log is of an unfinished test.");
  if (ending.kind !== "won") throw notReproduced("The replay gives no promotion.");
  const { verdict } = record;
  // Wording may change between releases, and the last digits between machines.
  const isSameGain = Math.abs(gainOf(proof.pairs).gain - (verdict.gain?.estimate ?? NaN)) < 1e-6;
  const isSameWin = verdict.decision === "promote" && verdict.ground === ending.ground;
  if (!isSameGain || !isSameWin || verdict.pairs !== pairs || verdict.trials !== replayed.trials)
    throw notReproduced("The replay gives other figures.");
}

async function checkFolder(record: MeasuredRecord, folder: string): Promise<Overlay> {
  const files = filesIn(folder);
  const overlay = await readOverlay(files.overlay).catch((error: unknown) => {
    throw refusal("overlay-changed", `The overlay in ${files.overlay} cannot be read: ${messageOf(error)}`, COPY_WHOLE);
  });
  if (digestOfJson(overlay) !== record.overlay.digest) {
    const cause = `The overlay in ${files.overlay} does not match the digest of what was measured.`;
    throw refusal("overlay-changed", cause);
  }
  for (const bundle of bundlesIn(files, record)) {
    await readBundle(bundle.folder, bundle.digest).catch((error: unknown) => {
      throw refusal("bundle-changed", messageOf(error), COPY_WHOLE);
    });
  }
  if (digestOf((await readFile(files.trials).catch(ifMissing)) ?? "") !== record.trials) {
    throw refusal("trials-changed", `The trial log ${files.trials} does not match its digest.`, COPY_WHOLE);
  }
  return overlay;
}

const unfinished = (more = "") =>
  refusal(
    "unfinished",
    `This generation's run is unfinished.${more}`,
    "Run evolve again. It continues where it stopped.",
  );

const MEASURE_AGAIN = "To test the change again, pass the generation's overlay/ folder to `evolve run --overlay`.";

export class RecordRefusal extends Refusal {
  /** The cause alone, for telling of an apply that nobody has tried. */
  readonly reason: string;

  constructor(code: string, reason: string, hint: string) {
    super({ code, message: `${reason} Nothing was applied.`, hint });
    this.reason = reason;
  }
}

export const refusal = (code: string, cause: string, hint = MEASURE_AGAIN): RecordRefusal =>
  new RecordRefusal(code, cause, hint);
