import { mean } from "simple-statistics";
import { type BenchSettings, betterSideOf } from "../domain/bench.ts";
import { seededRandom } from "../domain/random.ts";
import type { Interval } from "../domain/verdict.ts";
import { type BenchArm, type Cell, isClaim, wholeCells } from "./result.ts";
import {
  benjaminiHochberg,
  bootstrapMean,
  leastP,
  noiseFloor,
  pairsForAnyProof,
  pairsNeeded,
  permutationTest,
  unseenLoss,
} from "./statistics.ts";
import { pairsOf, type Slice, type TrialTable } from "./table.ts";

/**
 * Each family of cells is corrected apart, so that a thousand small cells cannot drown the one that decides. Their
 * shares of `alpha` add up to 1, which bounds the chance of any claim at all between identical arms.
 */
const FAMILIES = {
  deciding: { share: 0.7, resamples: 4000 },
  corpus: { share: 0.2, resamples: 2000 },
  parts: { share: 0.1, resamples: 600 },
};
type Family = keyof typeof FAMILIES;

interface CellTest {
  cell: Cell;
  family: Family;
  slice: Slice;
  differences: number[];
}

/** Tests each candidate against the baseline and the reference, and the control against the baseline. */
export function cellsOf(table: TrialTable, arms: BenchArm[], settings: BenchSettings): Cell[] {
  const named = (role: BenchArm["role"]): string[] => arms.filter((arm) => arm.role === role).map(({ name }) => name);
  const [[baseline = ""], [control], references] = [named("baseline"), named("control"), named("reference")];
  const floorOf = (slice: Slice, metric: string): number | undefined => {
    const twins = control ? pairsOf(slice.rows, control, baseline, metric).differences : [];
    return twins.length > 0 ? noiseFloor(twins) : undefined;
  };
  const tested = table.slices.filter(({ scope }) => scope.kind !== "cross");
  const testsOf = (arm: string, against: string, slices: Slice[]): CellTest[] =>
    slices.flatMap((slice) => table.metrics.flatMap((metric) => testOf(slice, { arm, against, metric }, settings)));

  const tests = named("candidate").flatMap((arm) =>
    [baseline, ...references].flatMap((against) => testsOf(arm, against, tested)),
  );
  for (const { cell, slice } of tests) cell.floor = floorOf(slice, cell.metric);
  const controls = control ? testsOf(control, baseline, [table.corpus]) : [];
  for (const set of [tests, controls]) decideAll(set, settings);

  const unmeasured = controls.some(({ cell }) => isClaim(cell));
  for (const { cell, slice } of tests) {
    if (unmeasured) Object.assign(cell, { decision: "unmeasured", runsNeeded: undefined });
    if (cell.against !== baseline && cell.decision === "worse") cell.gap = gapOf(cell, slice, baseline);
  }
  const cells = [...tests, ...controls].map(({ cell }) => cell);
  for (const cell of wholeCells({ cells })) {
    if (cell.metric === "score" && !isClaim(cell)) cell.widened = widened(cell, settings.alpha);
  }
  const whole = wholeCells({ cells }).filter(({ against }) => against === baseline);
  for (const cell of whole) cell.decides ||= isWaste(cell, whole, settings);
  return cells;
}

function widened({ difference: { estimate, low, high }, pairs }: Cell, alpha: number): Interval {
  const unseen = unseenLoss(pairs, alpha);
  const [least, most] = [Math.min(low, estimate - unseen), Math.max(high, estimate + unseen)];
  return { estimate, low: Math.max(-1, least), high: Math.min(1, most) };
}

/** Any added sentence costs a provable few cents, so dollars decide only when they rise far and buy nothing. */
function isWaste({ arm, metric, decision, difference, means }: Cell, whole: Cell[], settings: BenchSettings): boolean {
  if (metric !== "usd" || decision !== "worse" || difference.low <= settings.maxCostRise * means.against) return false;
  return whole.some((cell) => cell.arm === arm && cell.metric === "score" && cell.difference.estimate <= 0);
}

function testOf(slice: Slice, names: Pick<Cell, "arm" | "against" | "metric">, settings: BenchSettings): CellTest[] {
  const { differences, ...values } = pairsOf(slice.rows, names.arm, names.against, names.metric);
  if (differences.length === 0) return [];
  const whole = slice.scope.kind === "corpus";
  const decides = whole && (names.metric === "score" || settings.failOn.includes(names.metric));
  const family = decides ? "deciding" : whole ? "corpus" : "parts";
  // A fixed seed, so that the same trials always give the same verdict.
  const random = seededRandom(differences.length);
  const p = permutationTest(differences, random);
  const cell: Cell = {
    ...names,
    scope: slice.scope,
    decides,
    pairs: differences.length,
    means: { arm: mean(values.arm), against: mean(values.against) },
    difference: bootstrapMean(differences, settings.alpha, random, FAMILIES[family].resamples),
    p,
    q: 1,
    decision: "same",
  };
  return [{ cell, family, slice, differences }];
}

function decideAll(tests: CellTest[], settings: BenchSettings): void {
  for (const [family, { share }] of Object.entries(FAMILIES)) {
    const level = share * settings.alpha;
    const members = tests.filter((test) => test.family === family);
    // A cell with too few pairs to be claimed cannot be claimed falsely, so it does not count against the others.
    const able = members.filter(({ differences }) => leastP(differences) <= level);
    const adjusted = benjaminiHochberg(able.map(({ cell }) => cell.p));
    for (const { cell } of members) cell.q = Math.min(1, cell.p / share);
    for (const [index, { cell }] of able.entries()) cell.q = Math.min(1, (adjusted[index] as number) / share);
    for (const test of members) decide(test, level / Math.max(1, able.length), settings);
  }
}

function decide({ cell, slice, differences }: CellTest, level: number, { alpha, better }: BenchSettings): void {
  if (differences.every((difference) => difference === 0)) return;
  const { estimate, low, high } = cell.difference;
  const { floor = 0 } = cell;
  if (cell.q <= alpha && (low > floor || high < -floor)) {
    const side = betterSideOf(cell.metric, better);
    cell.decision = !side ? "changed" : estimate > 0 === (side === "higher") ? "better" : "worse";
    return;
  }
  cell.decision = "unconfirmed";
  const pairs = Math.max(
    pairsNeeded(differences, estimate, level, floor),
    pairsForAnyProof(differences, level),
    slice.rows.length + 1,
  );
  const runs = Math.ceil(pairs / slice.tasks);
  if (runs < 1e6) cell.runsNeeded = runs;
}

/** Asking for proof of the baseline's gap too would call an old gap new whenever that proof just failed. */
function gapOf({ against, metric, difference }: Cell, { rows }: Slice, baseline: string): Cell["gap"] {
  const { differences } = pairsOf(rows, baseline, against, metric);
  return differences.length > 0 && mean(differences) / difference.estimate >= 0.5 ? "known" : "new";
}
