import type { ScoredTrial } from "./trial.ts";
import type { Interval } from "./verdict.ts";
import { describeGain, dollars, duration } from "./words.ts";

export type BetterSide = "higher" | "lower";

interface Metric {
  label: string;
  better: BetterSide;
  /** Unknown is not zero: a pair in which either figure is missing is left out of this metric. */
  of(trial: ScoredTrial): number | undefined;
}

const METRICS: Record<string, Metric> = {
  score: { label: "score", better: "higher", of: ({ outcome }) => outcome.score },
  usd: { label: "dollars", better: "lower", of: ({ usage }) => usage.usd },
  inputTokens: { label: "input tokens", better: "lower", of: ({ usage }) => usage.tokens?.input },
  outputTokens: { label: "output tokens", better: "lower", of: ({ usage }) => usage.tokens?.output },
  cacheReadTokens: { label: "cache read tokens", better: "lower", of: ({ usage }) => usage.tokens?.cacheRead },
  cacheWriteTokens: { label: "cache write tokens", better: "lower", of: ({ usage }) => usage.tokens?.cacheWrite },
  thinkingTokens: { label: "thinking tokens", better: "lower", of: ({ usage }) => usage.tokens?.thinking },
  turns: { label: "turns", better: "lower", of: ({ usage }) => usage.turns },
  toolCalls: { label: "tool calls", better: "lower", of: ({ counts }) => counts.toolCalls },
  outputBytes: { label: "output bytes", better: "lower", of: ({ counts }) => counts.outputBytes },
  seconds: { label: "time", better: "lower", of: ({ seconds }) => seconds },
  linesChanged: { label: "lines changed", better: "lower", of: ({ counts }) => counts.linesChanged },
  questions: { label: "questions", better: "lower", of: ({ counts }) => counts.questions },
};

export const METRIC_NAMES = Object.keys(METRICS);
export const CHECK_PREFIX = "check.";

/** Every figure that is known of a trial. A number that several of its checks emit is summed. */
export function metricsOf(trial: ScoredTrial): Record<string, number> {
  const figures: Record<string, number> = {};
  for (const [name, { of }] of Object.entries(METRICS)) {
    const value = of(trial);
    if (value !== undefined) figures[name] = value;
  }
  for (const [name, value] of trial.outcome.checks.flatMap(({ metrics = {} }) => Object.entries(metrics))) {
    figures[CHECK_PREFIX + name] = (figures[CHECK_PREFIX + name] ?? 0) + value;
  }
  return figures;
}

/** A number that a check emits has no better side until one is stated. */
export const betterSideOf = (metric: string, stated: Record<string, BetterSide>): BetterSide | undefined =>
  stated[metric] ?? METRICS[metric]?.better;

export const labelOf = (metric: string): string => METRICS[metric]?.label ?? metric;

export function describeValue(metric: string, value: number): string {
  if (metric === "score") return `${(100 * value).toFixed(0)}%`;
  if (metric === "usd") return value > 0 && value < 0.01 ? `$${value.toPrecision(2)}` : dollars(value);
  if (metric === "seconds") return value < 1 ? `${(1000 * value).toFixed(0)} ms` : duration(value);
  return value.toLocaleString(
    "en",
    Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 },
  );
}

/** A cell's difference with its interval. A difference in score is in points. */
export function describeChange({ metric, difference }: { metric: string; difference: Interval }): string {
  if (metric === "score") return describeGain(difference);
  const signed = (value: number): string => (value < 0 ? "-" : "+") + describeValue(metric, Math.abs(value));
  return `${signed(difference.estimate)} (${signed(difference.low)} to ${signed(difference.high)})`;
}
