import { skillOf } from "./targets.ts";
import type { ScoredTrial } from "./trial.ts";

/** Why a trial fell short of a full score, as far as that can be told from outside. */
export type FailureCause = "cap" | "skill never loaded" | "wrong skill loaded" | "check";

/** `expected` is the skill that the task needs, if it names one. */
export function failureOf(trial: ScoredTrial, expected?: string): FailureCause | undefined {
  if (trial.outcome.score === 1) return undefined;
  if (trial.outcome.cap) return "cap";
  if (!expected || (!trial.exposure && trial.skills.length === 0)) return "check";
  const loaded = loadedSkills(trial);
  if (loaded.includes(expected)) return "check";
  return loaded.length > 0 ? "wrong skill loaded" : "skill never loaded";
}

/** A forced load leaves no trace in a transcript, so what the gateway saw counts too. */
export function loadedSkills({ skills, exposure = {} }: ScoredTrial): string[] {
  const seen = Object.keys(exposure).filter((path) => exposure[path] === "text");
  return [...new Set([...skills.map(({ name }) => name), ...seen.flatMap((path) => skillOf(path) ?? [])])];
}
