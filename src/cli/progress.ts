import { describeProgress, type OnEvent, type Progress, type RunEvent } from "../domain/progress.ts";
import type { TrialResult } from "../domain/trial.ts";
import { dollars, duration, plural } from "../domain/words.ts";
import type { Context } from "./context.ts";

/** On a terminal a bar, with steps, notes and faults above it. In a log, a line for each trial in its place. */
export function progressFor({ say, pin, terminal }: Context): OnEvent {
  let hasBar = false;
  return (event) => {
    if (event.type === "note") say(event.text);
    if (event.type === "stage") say(describeStage(event));
    if (event.type === "trial-finished" && (!hasBar || event.result.outcome.kind === "fault")) {
      say(`  ${describeTrial(event.result)}`);
    }
    if (event.type === "progress" && terminal) {
      hasBar = Boolean(event.progress);
      pin(event.progress ? describeProgress(event.progress) : []);
    }
  };
}

/** Shows another process's progress: as the same bar, or in a log as a line whenever it has moved. */
export function followerFor({ say, pin, terminal }: Context): (progress?: Progress) => void {
  let last: string | undefined;
  return (progress) => {
    const lines = progress ? describeProgress(progress) : ["Waiting for the run's next stage."];
    const state = JSON.stringify(progress ?? null);
    if (terminal) pin(lines);
    else if (state !== last) say(lines.join(" · "));
    last = state;
  };
}

function describeStage({ name, generation, trials }: Extract<RunEvent, { type: "stage" }>): string {
  if (generation) return `\nGeneration ${generation}: ${name}`;
  return `${name.charAt(0).toUpperCase()}${name.slice(1)}${trials ? ` (${plural(trials, "trial")})` : ""}`;
}

function describeTrial(result: TrialResult): string {
  const { role, arm, task, usage, seconds } = result;
  const subject = role === "proposer" ? [arm] : [arm, task];
  const cost = usage.usd === undefined ? [] : [dollars(usage.usd)];
  return [...subject, endingOf(result), duration(seconds), ...cost].join("  ");
}

function endingOf({ role, outcome }: TrialResult): string {
  if (outcome.kind === "fault") return `fault (${outcome.message.trim().replace(/\s*\n\s*/g, " ")})`;
  if (outcome.kind === "stopped") return `stopped (${outcome.cause})`;
  const ending = role === "proposer" ? "finished" : `scored ${Number(outcome.score.toFixed(2))}`;
  return outcome.cap ? `${ending} (cap on ${outcome.cap})` : ending;
}
