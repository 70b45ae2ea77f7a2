import { describeValue } from "../domain/bench.ts";
import type { Policy } from "../domain/policy.ts";
import type { GateTask, Interval, Undecided, Verdict } from "../domain/verdict.ts";
import { plural, points } from "../domain/words.ts";
import type { TestScheduler } from "./planner/scheduler.ts";
import { percent } from "./proof/guards.ts";
import { beyondTasks, gainIn } from "./proof/interval.ts";
import { costRatioOf, differenceOf, gainOf } from "./proof/pair.ts";
import type { TestEnding, TestState } from "./proof/state.ts";

type Measures = Pick<Verdict, "gain" | "gainBeyondTasks" | "costRatio">;

const COST_NAMES = { usd: "cost", tokens: "token count", turns: "turn count", time: "time", none: "cost" };
const MOST_WAITS_SHOWN = 5;

export function verdictOf(test: TestScheduler, ending: TestEnding): Verdict {
  if (ending.kind === "limit") return undecided(test);
  const found = findings(test, ending);
  if (ending.kind !== "won") {
    return { decision: "keep_incumbent", stoppedBy: ending.kind === "vetoed" ? ending.guard : ending.kind, ...found };
  }
  const { proof } = test.state;
  const [gain, gainError] = [found.gain as Interval, gainOf(proof.pairs).error];
  const costCeiling = ending.ground === "cost" ? proof.cheaper?.ceiling : undefined;
  return { decision: "promote", ground: ending.ground, ...found, gain, gainError, ...(costCeiling && { costCeiling }) };
}

export function undecided(test: TestScheduler): Undecided {
  const closed = test.ending?.kind === "limit";
  const found = findings(test, closed ? test.ending : undefined);
  return { decision: "insufficient_evidence", closed, moreTrials: test.moreTrials(), ...found };
}

/** The reasons say first why the test ended or has not, then what it measured. */
function findings(test: TestScheduler, ending: TestEnding | undefined) {
  const { setup, tasks, leads, pairs } = test.state;
  const measures = measuresOf(test.state);
  const idsOf = (is: (task: GateTask) => boolean) => setup.tasks.filter(is).map(({ id }) => id);
  return {
    reasons: [...describeEnding(test, ending), ...describeMeasures(test.state, measures)].filter(
      (line) => typeof line === "string",
    ),
    ...measures,
    // Partial scores that cancel out can leave a rounding error.
    lostOn: idsOf((task) => (leads.get(task) ?? 0) < -1e-9),
    neverRan: idsOf((task) => !leads.has(task)),
    couldNotStart: idsOf((task) => !tasks.has(task)),
    pairs,
    trials: test.log.trials,
  };
}

function measuresOf({ proof, setup: { policy } }: TestState): Measures {
  if (proof.pairs.length === 0) return {};
  const gain = gainIn(proof, policy);
  const gainBeyondTasks = beyondTasks(proof.pairs, gain, policy.alpha);
  const costRatio = policy.costMetric === "none" ? undefined : costRatioOf(proof.pairs);
  return { gain, ...(gainBeyondTasks && { gainBeyondTasks }), ...(costRatio !== undefined && { costRatio }) };
}

function describeEnding(test: TestScheduler, ending: TestEnding | undefined): (string | false)[] {
  const { proof, waits, setup } = test.state;
  const { alpha, margin, targetGain, maxPairs, costMetric } = setup.policy;
  const goals = [
    proof.better && `a gain of ${points(targetGain)} points`,
    (proof.cheaper || !proof.better) && "a saving at the same quality",
  ];
  const sought = goals.filter(Boolean).join(" or of ");
  const { trials, candidate, useless } = test.futility.scouted;
  const scouted =
    trials > 0 &&
    `It scored ${percent(candidate / trials)} in ${plural(trials, "trial")} alone. ` +
      `The incumbent's earlier trials suggest about ${percent(useless / trials)} on those tasks.`;
  switch (ending?.kind) {
    case "won":
      return [
        ending.ground === "quality"
          ? "The candidate scores higher than the incumbent."
          : `The candidate's mean ${COST_NAMES[costMetric]} is lower${describeCeiling(proof.cheaper?.ceiling, costMetric)}. ` +
            `If it scores lower, it is by less than ${plural(Math.round(100 * margin), "point")}.`,
        `A candidate that is neither better nor cheaper is promoted at most ${percent(alpha)} of the time.`,
      ];
    case "vetoed":
      return [ending.reason];
    case "scouting":
      return [`The candidate ran alone first, and showed no sign of ${sought}.`, scouted];
    case "futility":
      return [`The test stopped early, since its pairs showed too little sign of ${sought}.`, scouted];
    default:
      return [
        ending
          ? `The test reached its limit of ${maxPairs} pairs (gate.maxPairs) undecided.`
          : "The test is not finished.",
        waits.length > 0 && `The candidate has won on ${proof.ground}, but the guards have not cleared it.`,
        ...waits.slice(0, MOST_WAITS_SHOWN).map(({ reason }) => reason),
        waits.length > MOST_WAITS_SHOWN &&
          `It also waits for ${plural(waits.length - MOST_WAITS_SHOWN, "other check")}.`,
        `About ${test.moreTrials()} more trials would settle it.`,
      ];
  }
}

function describeCeiling(ceiling: number | undefined, metric: Policy["costMetric"]): string {
  if (ceiling === undefined) return "";
  const amount =
    metric === "usd" ? describeValue("usd", ceiling) : `${ceiling} ${metric === "time" ? "seconds" : metric}`;
  return ` with each trial counted up to ${amount}`;
}

function describeMeasures({ proof, setup, tasks }: TestState, { gain, gainBeyondTasks, costRatio }: Measures) {
  const { pairs, cheaper } = proof;
  const { costMetric } = setup.policy;
  const count = (sign: number) => pairs.filter((pair) => Math.sign(differenceOf(pair)) === sign).length;
  const range = ({ low, high }: Interval) => `between ${points(low)} and ${points(high)}`;
  const change = Math.round(100 * ((costRatio ?? 1) - 1));
  const rerun = pairs.filter(({ voided }) => voided).length;
  const leftOut = setup.tasks.length - tasks.size;
  return [
    gain &&
      `In ${plural(pairs.length, "pair")} on ${plural(new Set(pairs.map(({ task }) => task)).size, "task")} it won ${count(1)}, ` +
        `lost ${count(-1)} and tied ${count(0)}: a gain of ${points(gain.estimate)} points, ${range(gain)}.`,
    gainBeyondTasks && `On other work like these tasks, the gain is ${range(gainBeyondTasks)}.`,
    costMetric !== "none" &&
      setup.aim !== "quality" &&
      !cheaper &&
      `A trial's ${COST_NAMES[costMetric]} is unknown, so ${setup.aim ? "no saving can be proven" : "only quality can win"}.`,
    costRatio !== undefined &&
      `Its mean ${COST_NAMES[costMetric]} was ${change === 0 ? "the same" : `${Math.abs(change)}% ${change < 0 ? "lower" : "higher"}`}.`,
    rerun > 0 &&
      `${plural(rerun, "pair")} ran again after a fault, and the proof counts each such fault against the candidate.`,
    leftOut > 0 && `The verdict leaves out ${plural(leftOut, "task")} that always faulted before the agent started.`,
  ];
}
