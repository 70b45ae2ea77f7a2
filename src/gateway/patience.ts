import type { Failure } from "./failures.ts";

export interface Patience {
  /** How long a session waits for a provider that keeps failing. */
  seconds: number;
  /** The same, where the model has never answered and does not say that it is busy. */
  unprovenSeconds: number;
  /** An agent that hangs up after this long without a word was failed by the provider. */
  silenceSeconds: number;
  /** How long a model may write nothing, unless the trial's time cap is shorter. */
  stallSeconds: number;
  /** The first pause. Each next one is twice as long. */
  backoffMs: number;
}

export const PATIENCE: Patience = {
  seconds: 900,
  unprovenSeconds: 15,
  silenceSeconds: 120,
  stallSeconds: 900,
  backoffMs: 200,
};
const LONGEST_BACKOFF_MS = 30_000;

interface Outage {
  /** This request's earlier failures. */
  failures: number;
  /** How long the session has gone without an answer. */
  ms: number;
  /** The model has answered before. */
  proven: boolean;
}

/** The milliseconds to wait before the next attempt, or nothing if it is time to give up. */
export function waitAfter(failure: Failure, { failures, ms, proven }: Outage, patience: Patience): number | undefined {
  if (failure.kind === "key" || failure.kind === "stalled") return undefined;
  // The jitter keeps the sessions that failed together from coming back together.
  const backoff = Math.min(patience.backoffMs * 2 ** failures, LONGEST_BACKOFF_MS) * (1 - Math.random() / 4);
  const waitMs = failures === 0 ? (failure.waitMs ?? backoff) : Math.max(failure.waitMs ?? 0, backoff);
  const passing = proven || failure.kind === "busy" || failure.waitMs !== undefined;
  return ms + waitMs <= 1000 * (passing ? patience.seconds : patience.unprovenSeconds) ? waitMs : undefined;
}
