import { splitFrontMatter } from "../../domain/front-matter.ts";
import { copiesOf, type Incumbent } from "../../domain/incumbent.ts";
import { totalTokens } from "../../domain/model.ts";
import type { Overlay } from "../../domain/overlay.ts";
import type { Policy } from "../../domain/policy.ts";
import { skillOf } from "../../domain/targets.ts";
import { isPermanent, type ScoredTrial, type TrialResult } from "../../domain/trial.ts";
import type { GateResult, Observation, VoidCause } from "../../domain/verdict.ts";
import { isUnstarted } from "../../runner/unusable.ts";

/** For each changed skill or file, the targets whose arrival at the model counts as its use. */
export type Sightings = Record<string, Sighting[]>;

interface Sighting {
  path: string;
  needs: "description" | "text";
  /** The lines that changed. A model that was sent none of them has not seen the change. */
  lines: number[];
}

export function observationOf({ outcome, usage, seconds }: ScoredTrial, { costMetric }: Policy): Observation {
  // An agent that calls no model is judged on quality alone, unless its time is what the user asked for.
  const costs = { ...usage, tokens: usage.tokens && totalTokens(usage.tokens), time: seconds, none: undefined };
  const cost = costs[costMetric];
  return { score: outcome.score, ...(cost !== undefined && { cost }) };
}

/** A bad key or config, or a provider that never replied, hides no result and must not close the test. The runner stops the run. */
export function voidCauseOf(result: TrialResult | undefined): VoidCause {
  if (result?.outcome.kind !== "fault") return "interrupted";
  if (isUnstarted(result)) return "unstarted";
  // The gateway cannot tell a subagent's request from one that a failing agent sends from its shell.
  if (result.outcome.cause === "config" && result.usage.turns) return "fault";
  return isPermanent(result.outcome) || result.outcome.beforeAgent ? "interrupted" : "fault";
}

export function gateResultOf(trial: ScoredTrial, policy: Policy, sightings: Sightings): GateResult {
  const { exposure, cutAt, gaps } = trial;
  const wasSent = (path: string, line: number): boolean =>
    line < (cutAt?.[path] ?? Infinity) && !gaps?.[path]?.some(([first, last]) => first <= line && line <= last);
  const isSeen = ({ path, needs, lines }: Sighting): boolean =>
    (exposure?.[path] === "text" || exposure?.[path] === needs) && lines.some((line) => wasSent(path, line));
  const used = exposure && Object.keys(sightings).filter((name) => sightings[name]?.some(isSeen));
  const rules = trial.outcome.checks.filter(({ rule }) => rule);
  const broken = rules.filter(({ rule }) => rule === "broken").map(({ name }) => name);
  return {
    ...observationOf(trial, policy),
    passed: isDone(trial),
    ...(used && { used }),
    ...(rules.length > 0 && { broken }),
  };
}

/** A rubric seldom gives full marks. A share of the score is no sign either, since some checks pass on no work at all. */
function isDone({ outcome: { score, checks } }: ScoredTrial): boolean {
  const own = checks.filter(({ rule, advisory }) => !rule && !advisory);
  return score === 1 || (score > 0 && own.every((check) => check.score > 0.5));
}

/** A skill counts once, however many of its files and mirrors changed. Removed text cannot be seen, so it is left out. */
export function sightingsOf(incumbent: Incumbent, overlay: Overlay): Sightings {
  const names = new Map<string, string>();
  const sightings: Sightings = {};
  for (const [path, text] of Object.entries(overlay)) {
    if (!text?.trim()) continue;
    const unit = skillOf(path) ?? copiesOf(incumbent, path).join();
    const name = names.get(unit) ?? path;
    names.set(unit, name);
    const listingOnly = path.endsWith("SKILL.md") && bodyOf(text) === bodyOf(incumbent.targets[path] ?? "");
    const lines = changedLines(incumbent.targets[path] ?? "", text);
    sightings[name] = [...(sightings[name] ?? []), { path, needs: listingOnly ? "description" : "text", lines }];
  }
  return sightings;
}

/**
 * The first line that differs, which marks a removal too, and each new one. Lines without letters or digits are passed
 * over, as exposure cannot tell whether they were sent.
 */
function changedLines(before: string, after: string): number[] {
  const [old, lines] = [before.split("\n"), after.split("\n")];
  const known = new Set(old);
  const differing = [...lines.entries()].filter(([at, line]) => line !== old[at] && /[\p{L}\p{N}]/u.test(line));
  const changed = differing.filter(([, line], place) => place === 0 || !known.has(line));
  return changed.length > 0 ? changed.map(([at]) => at + 1) : [lines.length];
}

const bodyOf = (skill: string): string => splitFrontMatter(skill).body;
