import { readdir } from "node:fs/promises";
import { join } from "node:path";
import pLimit from "p-limit";
import { sum } from "simple-statistics";
import { z } from "zod";
import { ifMissing, UserError } from "../domain/errors.ts";
import { readJournal } from "./journal.ts";

/** What one run has used. */
export interface Spent {
  /** Interrupted work included. */
  usd: number;
  /** For requests that were under way when a process died. */
  interruptedUsd: number;
  trials: number;
  /** Time spent running, without the time between a stop and the next start. */
  seconds: number;
}

const amount = z.number().nonnegative();

const totalsSchema = z.object({
  kind: z.literal("totals"),
  schemaVersion: z.literal(1),
  run: z.string(),
  startedAt: z.iso.datetime(),
  /** Dollars by calendar month. */
  months: z.record(z.string(), amount),
  interruptedUsd: amount,
  trials: amount,
  seconds: amount,
  /** What has been charged of each worker's running total. */
  tabs: z.record(z.string(), amount).optional(),
  /** For spending that this run was the first to find dated in the future: the month in which it did, by `dated`. */
  misdated: z.record(z.string(), z.string()).optional(),
});
export type Totals = z.infer<typeof totalsSchema>;

const changeSchema = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("hold"),
    id: z.int(),
    trial: z.string(),
    month: z.string(),
    usd: amount,
    seconds: amount,
  }),
  z.object({ kind: z.literal("settle"), id: z.int(), month: z.string(), usd: amount, seconds: amount }),
  z.object({
    kind: z.literal("tab"),
    tab: z.string(),
    month: z.string(),
    usd: amount,
    interrupted: z.boolean(),
    seconds: amount,
  }),
  z.object({ kind: z.literal("trials"), count: amount, seconds: amount }),
]);
export type SpendEntry = z.infer<typeof changeSchema>;

/** A run's file is its totals, then the changes since. It is folded into one line whenever the run starts or stops. */
const entrySchema = z.discriminatedUnion("kind", [totalsSchema, changeSchema]);

export const monthOf = (time: Date): string => time.toISOString().slice(0, 7);

/** Spending that a wrong clock dated in the future counts in the month in which a run first finds it, too. */
export function noteMisdated(own: Totals, others: Totals[], month: string): void {
  const logs = [own, ...others];
  for (const { run, months } of logs) {
    for (const key of Object.keys(months).flatMap((other) => (other > month ? [dated(run, other)] : []))) {
      if (!logs.some(({ misdated }) => misdated?.[key])) own.misdated = { ...own.misdated, [key]: month };
    }
  }
}

export function spentIn(month: string, logs: Totals[]): number {
  const found = new Map(logs.flatMap(({ misdated = {} }) => Object.entries(misdated)));
  const amounts = logs.flatMap(({ run, months }) =>
    Object.entries(months).map(([other, usd]) => (other === month || found.get(dated(run, other)) === month ? usd : 0)),
  );
  return sum(amounts);
}

const dated = (run: string, month: string): string => `${month} ${run}`;

/** `month` is in UTC, such as 2027-01. A run's `heldUsd` is the part of its `usd` that is for unsettled requests. */
export async function readSpend(folder: string, now: Date) {
  const month = monthOf(now);
  const logs = await readRunTotals(folder);
  const runs = logs.map(({ totals, heldUsd }) => ({
    run: totals.run,
    startedAt: totals.startedAt,
    ...spentOf(totals),
    heldUsd,
  }));
  runs.sort((a, b) => a.startedAt.localeCompare(b.startedAt));
  const allTotals = logs.map(({ totals }) => totals);
  return { month, monthUsd: spentIn(month, allTotals), totalUsd: sum(runs.map(({ usd }) => usd)), runs };
}

/** Each run's totals, with the holds that were never settled charged. */
export async function readRunTotals(folder: string): Promise<{ totals: Totals; heldUsd: number }[]> {
  const names = ((await readdir(folder).catch(ifMissing)) ?? []).filter((name) => name.endsWith(".jsonl"));
  const logs = await pLimit(16).map(names, (name) => readLog(join(folder, name)));
  return logs.filter((log) => log !== undefined);
}

async function readLog(file: string): Promise<{ totals: Totals; heldUsd: number } | undefined> {
  const [totals, ...changes] = await readJournal(file, entrySchema);
  if (!totals) return undefined;
  if (totals.kind !== "totals") {
    const hint = "Restore the file, or delete it to forget what that run spent.";
    throw new UserError({ code: "invalid-input", message: `${file}:1: the run's totals are missing.`, hint });
  }
  const held = new Map<number, SpendEntry & { kind: "hold" }>();
  for (const change of changes) {
    if (change.kind === "hold") held.set(change.id, change);
    if (change.kind === "settle") held.delete(change.id);
    if (change.kind !== "totals") applyChange(totals, change);
  }
  for (const hold of held.values()) applyChange(totals, { ...hold, kind: "settle" });
  return { totals, heldUsd: sum([...held.values()].map(({ usd }) => usd)) };
}

export function applyChange(totals: Totals, change: SpendEntry): void {
  totals.seconds = Math.max(totals.seconds, change.seconds);
  if (change.kind === "trials") totals.trials += change.count;
  if (change.kind !== "settle" && change.kind !== "tab") return;
  totals.months[change.month] = (totals.months[change.month] ?? 0) + change.usd;
  if (change.kind !== "tab") return;
  totals.tabs = { ...totals.tabs, [change.tab]: (totals.tabs?.[change.tab] ?? 0) + change.usd };
  if (change.interrupted) totals.interruptedUsd += change.usd;
}

export const spentOf = ({ months, interruptedUsd, trials, seconds }: Totals): Spent => ({
  usd: sum(Object.values(months)),
  interruptedUsd,
  trials,
  seconds,
});
