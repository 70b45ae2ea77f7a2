import type { OnEvent } from "../domain/events.ts";
import type { TrialResult } from "../domain/trial.ts";
import { dollars, duration } from "../domain/words.ts";
import type { Context } from "./context.ts";

/** A line for each step and each trial. */
export function progressFor({ say }: Context): OnEvent {
  return (event) => {
    if (event.type === "note") say(event.text);
    if (event.type === "stage")
      say(event.generation ? `\nGeneration ${event.generation}: ${event.name}` : `${event.name}:`);
    if (event.type === "trial-finished") say(`  ${describeTrial(event.result)}`);
  };
}

function describeTrial({ arm, task, outcome, usage, seconds }: TrialResult): string {
  const ending =
    outcome.kind === "scored"
      ? `scored ${Number(outcome.score.toFixed(2))}${outcome.cap ? ` (cap on ${outcome.cap})` : ""}`
      : `${outcome.kind} (${outcome.kind === "fault" ? outcome.message : outcome.cause})`;
  return [arm, task, ending, duration(seconds), usage.usd !== undefined && dollars(usage.usd)]
    .filter(Boolean)
    .join("  ");
}
