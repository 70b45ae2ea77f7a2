import { describeChange, describeValue, labelOf } from "../domain/bench-metrics.ts";
import type { BenchSettings } from "../domain/bench-settings.ts";
import { plural, some } from "../domain/words.ts";
import type { Reach } from "./reach.ts";
import { type ArmVerdict, type Cell, isClaim, type Limit } from "./result.ts";
import { pairsNeeded, pairsToSeeLoss, unseenLoss } from "./statistics.ts";
import { pairsOf, type Slice, valuesOf } from "./table.ts";
import { blindPairsOf } from "./unmeasured.ts";

export interface Case {
  arm: string;
  baseline: string;
  corpus: Slice;
  /** The tasks that were asked for, measured or not, less a few that could never start. */
  tasks: number;
  /** Every arm's cells on the whole corpus. */
  cells: Cell[];
  limits: Limit[];
  reach: Reach | undefined;
  settings: BenchSettings;
}

/** A regression must be proven, and so must its absence. What is neither is not enough evidence. */
export function verdictOf(facts: Case): ArmVerdict {
  const { arm, baseline, cells, limits } = facts;
  const own = cells.filter((cell) => cell.arm === arm && cell.decides);
  const score = own.find((cell) => cell.against === baseline && cell.metric === "score");
  const verdict = (decision: ArmVerdict["decision"], reasons: string[]): ArmVerdict => ({ arm, decision, reasons });
  if (!score) return verdict("insufficient_evidence", ["No task has a finished trial of every arm."]);
  if (score.decision === "unmeasured") return verdict("unmeasured", driftOf(cells));

  const failing = own.filter((cell) => cell.decision === "worse" && cell.gap !== "known");
  const broken = limits.filter(({ status }) => status === "broken");
  if (failing.length + broken.length > 0) {
    return verdict("regression", [...failing.map(describeLoss), ...broken.map(describeBreach)]);
  }
  const blind = blindPairsOf(facts.corpus.rows, arm, baseline);
  const untested = (reason: string): ArmVerdict => ({ ...verdict("insufficient_evidence", [reason]), untested: true });
  const causes = blind.causes.slice(0, 3).join(" or ");
  if (blind.pairs === score.pairs) return untested(`Nothing was measured: every trial ${causes}.`);
  if ([arm, baseline].every((name) => valuesOf(facts.corpus.rows, name, "score").every((value) => value === 0))) {
    return untested(
      `Every trial of ${arm} and of ${baseline} scored 0, so no loss could have shown. ` +
        "Try the tasks with `evolve corpus check`, or add some that the agent passes.",
    );
  }
  const { reached = [], missed = [] } = facts.reach ?? {};
  if (reached.length === 0 && missed.length > 0 && score.decision !== "better") {
    return untested(
      `The edit in ${arm} reached no trial: the model never saw ${some(missed)}. ` +
        "Check that the agent loads it, and that a task calls for it.",
    );
  }
  const notes = [
    blind.pairs > 0 && `${blind.pairs} of ${plural(score.pairs, "pair")} measured nothing: each trial ${causes}.`,
    reached.length > 0 && missed.length > 0 && `The model never saw ${some(missed)}, so that part is untested.`,
  ].filter((note) => note !== false);
  const found = judged(score, own, blind.pairs, facts);
  return { ...found, reasons: [...found.reasons, ...notes] };
}

function judged(score: Cell, own: Cell[], blind: number, facts: Case): ArmVerdict {
  const { arm, baseline } = facts;
  const comparison = `${arm} scores ${describeChange(score)} against ${baseline}`;
  const holes = holesIn(facts, own);
  if (holes.length > 0) return { arm, decision: "insufficient_evidence", reasons: [...holes, `So far ${comparison}.`] };
  if (score.decision === "better") return { arm, decision: "improved", reasons: [`${comparison}.`] };
  return settle(score, comparison, blind, facts);
}

/** No change is proven, so the question is how large a loss could have gone unnoticed. `blind` pairs could show none. */
function settle(score: Cell, comparison: string, blind: number, { arm, baseline, corpus, settings }: Case): ArmVerdict {
  const { alpha, margin } = settings;
  const { estimate, low, high } = score.difference;
  const possibleLoss = -Math.min(low, estimate - unseenLoss(score.pairs - blind, alpha));
  const loss = `a loss of more than ${plural(Number((100 * margin).toFixed(1)), "point")}`;
  if (possibleLoss <= margin + 1e-9 && high >= 0) {
    const reason = `${comparison}: no change is proven, and ${loss} is ruled out.`;
    return { arm, decision: "no_regression", reasons: [reason] };
  }
  const room = estimate + margin;
  const { differences } = pairsOf(corpus.rows, arm, baseline, "score");
  const toSee = pairsToSeeLoss(room, alpha) / (1 - blind / score.pairs);
  const toClear = Math.max(pairsNeeded(differences, room, alpha), toSee, score.pairs + 1);
  const ways = [score.runsNeeded, room > 0 && high >= 0 ? Math.ceil(toClear / corpus.tasks) : undefined];
  const runsNeeded = Math.min(...ways.map((runs) => runs ?? Number.POSITIVE_INFINITY));
  const doubt = high < 0 ? "a loss that is not yet proven" : `and ${loss} is not ruled out`;
  const verdict: ArmVerdict = { arm, decision: "insufficient_evidence", reasons: [`${comparison}, ${doubt}.`] };
  if (!Number.isFinite(runsNeeded)) return verdict;
  const advice = `About ${plural(runsNeeded, "run")} of each task should settle it (--runs ${runsNeeded}).`;
  return { ...verdict, reasons: [...verdict.reasons, advice], runsNeeded };
}

/** A guard that could not be checked has not been passed. */
function holesIn({ corpus, tasks, limits, settings }: Case, deciding: Cell[]): string[] {
  const unknown = new Set([
    ...settings.failOn.filter((metric) => !deciding.some((cell) => cell.metric === metric)),
    ...limits.filter(({ status }) => status === "unmeasured").map(({ metric }) => metric),
  ]);
  return [
    ...(corpus.tasks < tasks ? [`Only ${corpus.tasks} of ${plural(tasks, "task")} ran with every arm.`] : []),
    ...[...unknown].map((metric) => `The verdict rests on ${metric}, which no trial reported.`),
  ];
}

/** Once a result is unmeasured, the only claims left are the control's. */
const driftOf = (cells: Cell[]): string[] => [
  ...cells
    .filter(isClaim)
    .map(
      (cell) =>
        `The control is a copy of ${cell.against}, yet differs from it in ${labelOf(cell.metric)} by ${describeChange(cell)}.`,
    ),
  "Something other than the arms moved the results, so nothing is claimed.",
];

const describeLoss = (cell: Cell): string =>
  `${cell.arm} is worse than ${cell.against} in ${labelOf(cell.metric)}: ${describeChange(cell)}${cell.gap ? ", a gap that the baseline did not have" : ""}.`;

const describeBreach = ({ arm, metric, value = 0, bound = 0 }: Limit): string =>
  `${arm} breaks the limit on ${labelOf(metric)}: ${describeValue(metric, value)} a trial, against ${describeValue(metric, bound)}.`;
