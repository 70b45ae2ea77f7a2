import { splitFrontMatter } from "../../domain/front-matter.ts";
import { copiesOf, type Incumbent } from "../../domain/incumbent.ts";
import { totalTokens } from "../../domain/model.ts";
import type { Overlay } from "../../domain/overlay.ts";
import type { Policy } from "../../domain/policy.ts";
import { skillOf } from "../../domain/targets.ts";
import type { ScoredTrial } from "../../domain/trial.ts";
import type { GateResult, Observation } from "../../domain/verdict.ts";

/** For each changed skill or file, the targets whose arrival at the model counts as its use. */
export type Sightings = Record<string, Sighting[]>;

interface Sighting {
  path: string;
  needs: "description" | "text";
  /** The first line that changed. A model that was sent only the text above it has not seen the change. */
  line: number;
}

export function observationOf({ outcome, usage, seconds }: ScoredTrial, { costMetric }: Policy): Observation {
  // An agent that calls no model is judged on quality alone, unless its time is what the user asked for.
  const costs = { ...usage, tokens: usage.tokens && totalTokens(usage.tokens), time: seconds, none: undefined };
  const cost = costs[costMetric];
  return { score: outcome.score, ...(cost !== undefined && { cost }) };
}

export function gateResultOf(trial: ScoredTrial, policy: Policy, sightings: Sightings): GateResult {
  const { exposure, cutAt } = trial;
  const isSeen = ({ path, needs, line }: Sighting): boolean =>
    (exposure?.[path] === "text" || exposure?.[path] === needs) && line < (cutAt?.[path] ?? Infinity);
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
    const line = firstChangedLine(incumbent.targets[path] ?? "", text);
    sightings[name] = [...(sightings[name] ?? []), { path, needs: listingOnly ? "description" : "text", line }];
  }
  return sightings;
}

/** Lines without letters or digits are passed over, as exposure cannot tell whether they were sent. */
function firstChangedLine(before: string, after: string): number {
  const [old, lines] = [before.split("\n"), after.split("\n")];
  const changed = lines.findIndex((line, at) => line !== old[at] && /[\p{L}\p{N}]/u.test(line));
  return changed < 0 ? lines.length : changed + 1;
}

const bodyOf = (skill: string): string => splitFrontMatter(skill).body;
