import { z } from "zod";

const amount = z.number().positive();
const whole = z.int().positive();

export const budgetSchema = z.strictObject({
  usd: amount.optional().describe("Dollars for one run: proposer, trials and judges. A model with a price needs it."),
  monthlyUsd: amount.optional().describe("Dollars for a calendar month (UTC), over all runs."),
  trials: whole.default(600).describe("Trials for one run."),
  hours: amount.optional().describe("Hours for one run."),
});
export type Budget = z.infer<typeof budgetSchema>;

/** Limits on one trial. An agent that reaches one has failed its task. */
export const capsSchema = z.strictObject({
  usd: amount.optional(),
  tokens: whole.optional(),
  turns: whole.optional(),
  seconds: amount.optional(),
});
export type Caps = z.infer<typeof capsSchema>;
export const capSchema = capsSchema.keyof();
export type Cap = z.infer<typeof capSchema>;

export const DEFAULT_CAPS = { usd: 25, turns: 200, seconds: 3600 } satisfies Caps;

/** The run's money, as a gateway sees it. It is shared by all trials, on all machines. */
export interface SpendLimiter {
  /**
   * Sets aside the most that a request can cost, durably. Gives nothing once the budget is spent.
   * A hold that is never settled is charged in full.
   */
  hold(trial: string, usd: number, signal: AbortSignal): Promise<Reservation | undefined>;
  /** There is a dollar cap, so a model without a price may not be called. */
  readonly capped?: boolean;
}

export interface Reservation {
  /** With `unmetered`, the cost is a worst case. */
  settle(usd: number, unmetered?: boolean): Promise<void>;
}
