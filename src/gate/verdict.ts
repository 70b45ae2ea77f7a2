import { describeValue } from "../domain/bench.ts";
import type { Policy } from "../domain/policy.ts";
import type { GateTask, Interval, Undecided, Verdict } from "../domain/verdict.ts";
import { confidenceOf, describeProof, describeTally } from "../domain/verdict-words.ts";
import { plural, points } from "../domain/words.ts";
import type { TestScheduler } from "./planner/scheduler.ts";
import { percent } from "./proof/guards.ts";
import { beyondTasks, gainIn } from "./proof/interval.ts";
import { costRatioOf, gainOf } from "./proof/pair.ts";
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
  const { proof, setup } = test.state;
  const { ground } = ending;
  const [gain, gainError] = [found.gain as Interval, gainOf(proof.pairs).error];
  const costCeiling = ground === "cost" ? proof.cheaper?.ceiling : undefined;
  const { alpha, margin } = setup.policy;
  const won = { ground, alpha, ...(ground === "cost" && { margin }), ...found, gain, gainError };
  const reasons = [describeProof(won), ...found.reasons];
  return { decision: "promote", ...won, reasons, ...(costCeiling && { costCeiling }) };
}

export function undecided(test: TestScheduler): Undecided {
  const closed = test.ending?.kind === "limit";
  const found = findings(test, closed ? test.ending : undefined);
  return { decision: "insufficient_evidence", closed, moreTrials: test.moreTrials(), ...found };
}

/** The reasons say first why the test ended or has not, then what it measured. */
function findings(test: TestScheduler, ending: TestEnding | undefined) {
  const { setup, tasks, leads, pairs, tally } = test.state;
  const measures = measuresOf(test.state);
  const idsOf = (is: (task: GateTask) => boolean) => setup.tasks.filter(is).map(({ id }) => id);
  return {
    reasons: [...describeEnding(test, ending), ...describeMeasures(test.state, measures, ending)].filter(
      (line) => typeof line === "string",
    ),
    ...measures,
    // Partial scores that cancel out can leave a rounding error.
    lostOn: idsOf((task) => (leads.get(task) ?? 0) < -1e-9),
    neverRan: idsOf((task) => !leads.has(task)),
    couldNotStart: idsOf((task) => !tasks.has(task)),
    pairs,
    tally: { ...tally },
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
  const { targetGain, maxPairs, costMetric } = setup.policy;
  const goals = [
    proof.better && `a gain of ${plural(Math.round(100 * targetGain), "point")}`,
    (proof.cheaper || !proof.better) && "a saving at the same quality",
  ];
  const sought = goals.filter(Boolean).join(" or ");
  const { trials, candidate, useless } = test.futility.scouted;
  const scouted =
    trials > 0 &&
    `It scored ${percent(candidate / trials)} in ${plural(trials, "trial")} alone. ` +
      `Going by its earlier trials, the current text scores about ${percent(useless / trials)} on those tasks.`;
  switch (ending?.kind) {
    case "won":
      return [ending.ground === "cost" && describeSaving(proof.cheaper?.ceiling, costMetric)];
    case "vetoed":
      return [ending.reason];
    case "scouting":
      return [`The change was first tried alone, and showed no sign of ${sought}.`, scouted];
    case "futility":
      return [`The test stopped early, because more trials were unlikely to prove ${sought}.`, scouted];
    default:
      return [
        ending
          ? `The test reached its limit of ${maxPairs} pairs (gate.maxPairs) without a verdict.`
          : "The test is not finished.",
        waits.length > 0 && `The change has won on ${proof.ground}, but has yet to pass the checks for regressions.`,
        ...waits.slice(0, MOST_WAITS_SHOWN).map(({ reason }) => reason),
        waits.length > MOST_WAITS_SHOWN &&
          `It also waits for ${plural(waits.length - MOST_WAITS_SHOWN, "other check")}.`,
        `About ${test.moreTrials()} more trials would probably decide it.`,
      ];
  }
}

function describeSaving(ceiling: number | undefined, metric: Policy["costMetric"]): string {
  const proven = `The test proves that the mean ${COST_NAMES[metric]} is lower`;
  if (ceiling === undefined) return `${proven}.`;
  const amount =
    metric === "usd" ? describeValue("usd", ceiling) : `${ceiling} ${metric === "time" ? "seconds" : metric}`;
  return `${proven} with each trial counted up to ${amount}.`;
}

/** A test stops when its figures are at an extreme, so this tells no estimate of what it stopped for. */
function describeMeasures(state: TestState, { gain, gainBeyondTasks, costRatio }: Measures, ending?: TestEnding) {
  const { proof, setup, tasks, leads, pairs } = state;
  const { alpha, costMetric } = setup.policy;
  const ground = ending?.kind === "won" ? ending.ground : undefined;
  const change = Math.round(100 * ((costRatio ?? 1) - 1));
  const rerun = proof.pairs.filter(({ voided }) => voided).length;
  const leftOut = setup.tasks.length - tasks.size;
  return [
    gain &&
      `The test ran ${plural(pairs, "pair")} of trials, with and without the change, on ${leads.size} of ` +
        `${plural(setup.tasks.length, "task")}${ground === "quality" ? "" : `: ${describeTally(state)} on score`}.`,
    gain &&
      !ground &&
      `The true difference in score is between ${points(gain.low)} and ${points(gain.high)} points, with ${confidenceOf(alpha)} confidence.`,
    ground === "quality" &&
      (gainBeyondTasks && gainBeyondTasks.low >= 0
        ? "It won on enough different tasks to show a gain on other work like them too."
        : "The proof is for these tasks. The test was too small to prove the same for other work."),
    costMetric !== "none" &&
      setup.aim !== "quality" &&
      !proof.cheaper &&
      `A trial's ${COST_NAMES[costMetric]} is unknown, so ${setup.aim ? "no saving can be proven" : "only quality can win"}.`,
    costRatio !== undefined &&
      ground !== "cost" &&
      `The change's mean ${COST_NAMES[costMetric]} was ${change === 0 ? "the same" : `${Math.abs(change)}% ${change < 0 ? "lower" : "higher"}`}.`,
    rerun > 0 &&
      `${plural(rerun, "pair")} ran again after a fault, such as an outage. To be safe, each fault counts against the change.`,
    leftOut > 0 && `The verdict leaves out ${plural(leftOut, "task")} that always faulted before the agent started.`,
  ];
}
