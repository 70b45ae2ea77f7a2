import { type BenchSettings, describeChange, describeValue, labelOf } from "../domain/bench.ts";
import { digestOf, digestOfJson } from "../domain/digest.ts";
import { splitFrontMatter } from "../domain/front-matter.ts";
import { skillOf, type Targets } from "../domain/targets.ts";
import { isScored, type ScoredTrial, type TrialResult } from "../domain/trial.ts";
import { plural, some } from "../domain/words.ts";
import { isUnstarted, unrunnableIn } from "../runner/unusable.ts";
import {
  type ArmVerdict,
  type BenchArm,
  type Cell,
  isClaim,
  type Limit,
  type Measurement,
  wholeCells,
} from "./result.ts";
import { pairsNeeded, pairsToSeeLoss, unseenLoss } from "./statistics.ts";
import { type BlockRow, pairsOf, type Slice, valuesOf } from "./table.ts";

interface VerdictFacts {
  corpus: Slice;
  /** The tasks that were asked for, measured or not, less a few that could never start. */
  tasks: number;
  /** The budget ended it before every run was made. */
  cutShort: boolean;
  /** Every arm's cells on the whole corpus, and every candidate's limits. */
  cells: Cell[];
  limits: Limit[];
  settings: BenchSettings;
}

/** A regression must be proven, and so must its absence. What is neither is not enough evidence. */
export function verdictOf(candidate: BenchArm, base: BenchArm, facts: VerdictFacts): ArmVerdict {
  const { corpus, tasks, cutShort, cells, settings } = facts;
  const [arm, baseline] = [candidate.name, base.name];
  const limits = facts.limits.filter((limit) => limit.arm === arm);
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
  const blind = blindPairsOf(corpus.rows, arm, baseline);
  const untested = (reason: string): ArmVerdict => ({ ...verdict("insufficient_evidence", [reason]), untested: true });
  const causes = blind.causes.slice(0, 3).join(" or ");
  if (blind.pairs === score.pairs) return untested(`Nothing was measured: every trial ${causes}.`);
  if ([arm, baseline].every((name) => valuesOf(corpus.rows, name, "score").every((value) => value === 0))) {
    return untested(
      `Every trial of ${arm} and of ${baseline} scored 0, so no loss could have shown. ` +
        "Try the tasks with `evolve corpus check`, or add some that the agent passes.",
    );
  }
  const { reached, missed } = reachOf(candidate, base, corpus.rows);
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
  // A guard that could not be checked has not been passed.
  const unknown = new Set([
    ...settings.failOn.filter((metric) => !own.some((cell) => cell.metric === metric)),
    ...limits.filter(({ status }) => status === "unmeasured").map(({ metric }) => metric),
  ]);
  const holes = [...unknown].map((metric) => `The verdict rests on ${metric}, which no trial reported.`);
  if (corpus.tasks < tasks) holes.unshift(`Only ${corpus.tasks} of ${plural(tasks, "task")} ran with every arm.`);
  // To pass now, and to look again after resuming if not, would give an arm several chances to pass by luck.
  if (cutShort) holes.push("The bench has not run all its trials, and only a finished one can pass.");
  if (holes.length > 0)
    return verdict("insufficient_evidence", [...holes, `So far ${describeScore(score)}.`, ...notes]);
  if (score.decision === "better") return verdict("improved", [`${describeScore(score)}.`, ...notes]);
  const found = ruleOutLoss(score, blind.pairs, corpus, settings);
  return { ...found, reasons: [...found.reasons, ...notes] };
}

/** No change is proven, so the question is how large a loss could have gone unnoticed. `blind` pairs could show none. */
function ruleOutLoss(score: Cell, blind: number, corpus: Slice, { alpha, margin }: BenchSettings): ArmVerdict {
  const { arm, against } = score;
  const { estimate, low, high } = score.difference;
  const possibleLoss = -Math.min(low, estimate - unseenLoss(score.pairs - blind, alpha));
  const loss = describeMargin(margin);
  if (possibleLoss <= margin + 1e-9 && high >= 0) {
    const reason = `${describeScore(score)}: no change is proven, and ${loss} is ruled out.`;
    return { arm, decision: "no_regression", reasons: [reason] };
  }
  const room = estimate + margin;
  const { differences } = pairsOf(corpus.rows, arm, against, "score");
  const toSee = pairsToSeeLoss(room, alpha) / (1 - blind / score.pairs);
  const toClear = Math.max(pairsNeeded(differences, room, alpha), toSee, score.pairs + 1);
  const ways = [score.runsNeeded, room > 0 && high >= 0 ? Math.ceil(toClear / corpus.tasks) : undefined];
  const runsNeeded = Math.min(...ways.map((runs) => runs ?? Number.POSITIVE_INFINITY));
  const unproven = high < 0 ? "a loss that is not yet proven" : `and ${loss} is not ruled out`;
  const verdict: ArmVerdict = {
    arm,
    decision: "insufficient_evidence",
    reasons: [`${describeScore(score)}, ${unproven}.`],
  };
  if (!Number.isFinite(runsNeeded)) return verdict;
  const advice = `About ${plural(runsNeeded, "run")} of each task would probably settle it (--runs ${runsNeeded}).`;
  return { ...verdict, reasons: [...verdict.reasons, advice], runsNeeded };
}

export const describeMargin = (margin: number): string =>
  `a loss of more than ${plural(Number((100 * margin).toFixed(1)), "point")}`;

/** The arms with a proven gain come first, and the higher score before the lower. */
export function bestFirst(verdicts: ArmVerdict[], cells: Cell[]): ArmVerdict[] {
  const scores = wholeCells({ cells }).filter(({ metric }) => metric === "score");
  const rankOf = ({ arm, decision }: ArmVerdict): number =>
    (decision === "improved" ? 2 : 0) + (scores.find((cell) => cell.arm === arm)?.means.arm ?? 0);
  return verdicts.toSorted((a, b) => rankOf(b) - rankOf(a));
}

const describeScore = (cell: Cell): string => `${cell.arm} scores ${describeChange(cell)} against ${cell.against}`;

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

/** The pairs in which neither arm's work was judged. They tie at 0, and would have whatever the arms held. */
function blindPairsOf(rows: BlockRow[], arm: string, baseline: string): { pairs: number; causes: string[] } {
  const blind = rows
    .map(({ arms }) => [arm, baseline].map((name) => whyUnjudged(arms.get(name)?.trial)))
    .filter((causes) => causes.every(Boolean));
  return { pairs: blind.length, causes: [...new Set(blind.flat().filter((cause) => cause !== undefined))] };
}

function whyUnjudged(trial: ScoredTrial | undefined): string | undefined {
  if (!trial || trial.outcome.score > 0) return undefined;
  const { cap, exitCode, ungraded, checks } = trial.outcome;
  if (cap) return `ran into its cap (caps.${cap})`;
  if (ungraded) return `failed before its checks (${checks[0]?.name})`;
  const check = unrunnableIn(trial);
  if (check) return `had a check that could not run (${check.unrunnable})`;
  return exitCode ? `had its agent exit with ${exitCode}` : undefined;
}

/** The tasks that have only ever faulted before their agent started, each with its last cause. */
export function unstartedTasks({ trials }: Pick<Measurement, "trials">): Map<string, string> {
  const begun = (trial: TrialResult) => isScored(trial) || (trial.outcome.kind === "fault" && !isUnstarted(trial));
  const started = new Set(trials.filter(begun).map(({ task }) => task));
  return new Map(
    trials.flatMap(({ task, outcome }) =>
      outcome.kind === "fault" && !started.has(task) ? [[task, outcome.message] as const] : [],
    ),
  );
}

/**
 * The targets in which an arm differs from the baseline, by whether any trial put the difference before the model.
 * Both lists are empty when that cannot be told, as for an agent that calls no model, or when the agents differ too.
 */
function reachOf(arm: BenchArm, baseline: BenchArm, rows: BlockRow[]): { reached: string[]; missed: string[] } {
  const [after, before] = [arm.targets, baseline.targets];
  const exposuresOf = ({ name }: BenchArm) =>
    rows.map(({ arms }) => arms.get(name)?.trial.exposure).filter((seen) => seen !== undefined);
  const [own, other] = [exposuresOf(arm), exposuresOf(baseline)];
  if (!after || !before || arm.agentDigest !== baseline.agentDigest || own.length === 0)
    return { reached: [], missed: [] };

  const isReached = (path: string): boolean => {
    // What was removed can only be seen in the baseline. A skill's description alone can change what an agent does.
    const needsText = after[path] && before[path] && after[path].body !== before[path].body;
    // A script is run and not read, so it is within reach once its skill has loaded.
    const skill = path.endsWith(".md") ? undefined : skillOf(path);
    return (after[path] ? own : other).some((seen) =>
      skill
        ? Object.keys(seen).some((one) => seen[one] === "text" && skillOf(one) === skill)
        : seen[path] === "text" || (!needsText && seen[path] === "description"),
    );
  };
  const changed = Object.keys({ ...before, ...after }).filter((path) => after[path]?.text !== before[path]?.text);
  return { reached: changed.filter(isReached), missed: changed.filter((path) => !isReached(path)) };
}

/** What `reachOf` needs to know of an arm. A blank target is as good as none. */
export function digestsOf({ targets, agent }: { targets: Targets; agent: object }): Partial<BenchArm> {
  const digests = Object.entries(targets)
    .filter(([, text]) => text.trim())
    .map(([path, text]) => [path, { text: digestOf(text), body: digestOf(splitFrontMatter(text).body) }]);
  return { targets: Object.fromEntries(digests), agentDigest: digestOfJson(agent) };
}
