import { z } from "zod";
import type { TrialJob, TrialResult } from "./trial.ts";
import { tallySchema } from "./verdict.ts";
import { describeTally } from "./verdict-words.ts";
import { dollars, duration, plural } from "./words.ts";

/** What a run tells whoever watches it. */
export type RunEvent =
  /** A step begins. `trials` is how many it is expected to take. */
  | { type: "stage"; name: string; generation?: string; trials?: number }
  | { type: "note"; text: string }
  | { type: "trial-started"; job: TrialJob }
  | { type: "trial-finished"; result: TrialResult; spent: { usd: number; trials: number } }
  | { type: "leaning"; leaning: Leaning; moreTrials: number }
  /** All of the above summed up, after each and twice a second. It is `undefined` once the run is over. */
  | { type: "progress"; progress: Progress | undefined };

export type OnEvent = (event: RunEvent) => void;

/** Where a test stands. */
const leaningSchema = z.object({
  phase: z.enum(["scouting", "pairs", "done"]),
  pairs: z.int(),
  tally: tallySchema.optional(),
  /** From 0, where the test starts, to 1, where it promotes. */
  evidence: z.number(),
  gain: z.number().optional(),
});
export type Leaning = z.infer<typeof leaningSchema>;

/** progress.json: the stage that a run is in. It is there only while the run is. */
export const progressSchema = z.object({
  schemaVersion: z.literal(1),
  pid: z.int(),
  generation: z.string().optional(),
  stage: z.string(),
  /** The stage's trials. `left` is an estimate, and counts those in flight. */
  trials: z.object({ finished: z.int(), inFlight: z.int(), left: z.int().optional() }),
  /** When the stage ends, at its pace so far. */
  endsAt: z.iso.datetime().optional(),
  leaning: leaningSchema.optional(),
  /** Over the whole run. */
  spent: z.object({ usd: z.number(), trials: z.int() }),
  budget: z.object({ usd: z.number().optional(), trials: z.int() }),
});
export type Progress = z.infer<typeof progressSchema>;

const BAR_CELLS = 16;

/** Up to three lines that fit 80 columns: the stage, the spend, and how the verdict leans. */
export function describeProgress(progress: Progress, now = new Date()): string[] {
  const { generation, stage, trials, spent, budget, leaning } = progress;
  const expected = trials.left === undefined ? undefined : trials.finished + trials.left;
  const filled = expected ? Math.floor((BAR_CELLS * trials.finished) / expected) : 0;
  const bar = "█".repeat(filled).padEnd(BAR_CELLS, "░");
  const count = expected ? `${trials.finished} of ${leaning ? "about " : ""}${plural(expected, "trial")}` : "";
  const usd =
    budget.usd === undefined ? spent.usd > 0 && dollars(spent.usd) : `${dollars(spent.usd)} of ${dollars(budget.usd)}`;
  const used = [usd, `${spent.trials} of ${plural(budget.trials, "trial")}`].filter(Boolean).join(" and ");
  const lines = [
    [`${bar}  ${generation ? `${generation} ` : ""}${stage}`, count],
    [`${trials.inFlight} in flight`, timeLeft(progress, now), `spent ${used}`],
    [leaning && describeLeaning(leaning)],
  ];
  return lines.map((parts) => parts.filter(Boolean).join(" · ")).filter(Boolean);
}

function timeLeft({ endsAt }: Progress, now: Date): string | undefined {
  const seconds = endsAt ? Math.ceil((Date.parse(endsAt) - now.getTime()) / 1000) : 0;
  return seconds > 0 ? `about ${seconds < 10 ? `${seconds} s` : duration(seconds)} left` : undefined;
}

function describeLeaning({ phase, pairs, tally, evidence, gain }: Leaning): string {
  if (phase === "scouting") return "The candidate runs alone first, and is rejected if it shows no sign of a gain";
  if (gain === undefined) return "No pair has finished yet";
  const side = evidence >= 0.5 ? "Leans to the candidate" : gain <= 0 && pairs >= 6 ? "Leans to the incumbent" : "Open";
  const found = `${describeTally({ tally, pairs })}, ${Math.floor(100 * evidence)}% of the proof`;
  return `${phase === "done" ? "Decided" : side}: ${found}`;
}
