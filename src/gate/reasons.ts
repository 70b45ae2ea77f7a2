import { describeValue } from "../domain/bench-metrics.ts";
import type { Interval } from "../domain/verdict.ts";
import type { Ending, Judge } from "./judge.ts";
import { moreTrials } from "./pace.ts";
import { differenceOf } from "./pair.ts";
import type { Measures } from "./verdict.ts";
import { counted, percent, points, signed } from "./words.ts";

const COST_NAMES = { usd: "cost", tokens: "token count", turns: "turn count", time: "time", none: "cost" };

/** A verdict in plain words: first why the test ended or has not, then what it measured. */
export function reasonsFor(judge: Judge, ending: Ending | undefined, measures: Measures): string[] {
  return [...outcome(judge, ending), ...scores(judge, measures), ...cost(judge, measures), ...faults(judge)];
}

function outcome(judge: Judge, ending: Ending | undefined): string[] {
  const { alpha, margin, targetGain, maxPairs, costMetric } = judge.setup.policy;
  const nothing = `no sign of a gain of ${points(targetGain)}${judge.proof.cheaper ? " or of a saving" : ""}`;
  switch (ending?.kind) {
    case "won":
      return [
        ending.ground === "quality"
          ? "The candidate scores higher than the incumbent."
          : `The candidate's mean ${COST_NAMES[costMetric]} is lower${ceiling(judge)}, at a gain shown to be above ${points(-margin)}.`,
        `A candidate that is neither better nor cheaper gets this far at most ${percent(alpha)} of the time.`,
      ];
    case "vetoed":
      return [ending.reason];
    case "scouting":
      return [`The candidate showed ${nothing} when it ran alone.`, ...scouted(judge)];
    case "futility":
      return [`The pairs give too little hope of a win to pay for more: ${shortfall(judge)}.`, ...scouted(judge)];
    default:
      return [
        ending
          ? `The test reached its limit of ${maxPairs} pairs (gate.maxPairs) undecided.`
          : "The test is not finished.",
        ...waiting(judge),
        `About ${moreTrials(judge)} more trials would settle it.`,
      ];
  }
}

function ceiling({ proof, setup: { policy } }: Judge): string {
  const most = proof.cheaper?.ceiling;
  const { costMetric } = policy;
  if (most === undefined) return "";
  const amount =
    costMetric === "usd" ? describeValue("usd", most) : `${most} ${costMetric === "time" ? "seconds" : costMetric}`;
  return ` with each trial counted up to ${amount}`;
}

function faults({ proof, setup, tasks }: Judge): string[] {
  const rerun = proof.pairs.filter(({ voided }) => voided).length;
  const leftOut = setup.tasks.length - tasks.size;
  return [
    rerun > 0 &&
      `${counted(rerun, "pair")} ran again after a fault, and the proof counts each such fault against the candidate.`,
    leftOut > 0 && `The verdict leaves out ${counted(leftOut, "task")} that always faulted before the agent started.`,
  ].filter((line) => line !== false);
}

function scouted({ futility: { scouting } }: Judge): string[] {
  if (!scouting?.tally.trials) return [];
  const { trials, candidate, useless } = scouting.tally;
  return [
    `Its mean score in ${counted(trials, "trial")} alone was ${percent(candidate / trials)}. ` +
      `Going by its history, the incumbent would score about ${percent(useless / trials)} on those tasks.`,
  ];
}

function shortfall({ proof, setup: { policy } }: Judge): string {
  const gain = `a gain of ${points(policy.targetGain)}`;
  return `${gain} is unlikely${proof.cheaper ? ", and so is a lower mean cost within the margin" : ""}`;
}

function waiting({ waits, proof }: Judge): string[] {
  if (waits.length === 0) return [];
  const shown = waits.slice(0, 5).map(({ reason }) => reason);
  const more =
    waits.length > shown.length ? [`That leaves out ${counted(waits.length - shown.length, "more open check")}.`] : [];
  return [`The candidate has won on ${proof.ground}, but the guards have not cleared it.`, ...shown, ...more];
}

function scores({ proof: { pairs } }: Judge, { gain, gainBeyondTasks }: Measures): string[] {
  if (!gain) return [];
  const share = (sign: number) => pairs.filter((pair) => Math.sign(differenceOf(pair)) === sign).length;
  const tasks = counted(new Set(pairs.map(({ task }) => task)).size, "task");
  return [
    `In ${counted(pairs.length, "pair")} on ${tasks} it won ${share(1)}, lost ${share(-1)} and tied ${share(0)}: ` +
      `a gain of ${points(gain.estimate)}, ${range(gain)}.`,
    ...(gainBeyondTasks ? [`On other work like these tasks, the gain is ${range(gainBeyondTasks)}.`] : []),
  ];
}

function range({ low, high }: Interval): string {
  return `between ${signed(low)} and ${signed(high)}`;
}

function cost({ proof, setup: { policy } }: Judge, { gain, costRatio }: Measures): string[] {
  const name = COST_NAMES[policy.costMetric];
  if (!gain || policy.costMetric === "none") return [];
  if (!proof.cheaper) return [`A trial's ${name} is unknown, so only quality can win.`];
  if (costRatio === undefined) return [];
  const change = Math.round(100 * (costRatio - 1));
  return [
    `Its mean ${name} was ${change === 0 ? "the same" : `${Math.abs(change)}% ${change < 0 ? "lower" : "higher"}`}.`,
  ];
}
