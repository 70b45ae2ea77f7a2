import type { ArmVerdict, BenchResult, Cell } from "../../domain/bench.ts";
import { plural } from "../../domain/words.ts";

/** A measured loss above this is not waved through, even where a large one is ruled out. */
const NEGLIGIBLE_LOSS = 0.02;

/** Reads each arm's verdict as one on the part that the arm lacks. A needed part is a finding, not a regression. */
export function asAblation(result: BenchResult): BenchResult {
  const scores = result.cells.filter(({ metric, against }) => metric === "score" && against === result.arms[0]?.name);
  const verdicts = result.verdicts.map((verdict) => {
    const own = scores.filter(({ arm }) => arm === verdict.arm);
    return { ...verdict, part: partOf(verdict, own) };
  });
  if (result.decision === "unmeasured") return { ...result, verdicts };
  const counts = (["needed", "harmful", "dead weight", "unclear"] as const).flatMap((kind) => {
    const count = verdicts.filter(({ part }) => part === kind).length;
    return count > 0 ? [`${count} ${kind}`] : [];
  });
  const learnt = verdicts.some(({ part }) => part !== "unclear");
  return {
    ...result,
    verdicts,
    decision: learnt ? "no_regression" : "insufficient_evidence",
    summary: `Of ${plural(verdicts.length, "part")}: ${counts.join(", ")}.`,
    exitCode: learnt ? 0 : 2,
  };
}

export const isRemovable = ({ part }: ArmVerdict): boolean => part === "dead weight" || part === "harmful";

function partOf({ decision }: ArmVerdict, scores: Cell[]): NonNullable<ArmVerdict["part"]> {
  const whole = scores.find(({ scope }) => scope.kind === "corpus");
  if (whole?.decision === "worse") return "needed";
  if (decision === "improved") return "harmful";
  if (decision !== "no_regression" || !whole) return "unclear";
  // A skill that one task in fifty needs hardly moves the corpus's score.
  const missed = scores.some(({ difference, decision }) => difference.high < 0 || decision === "worse");
  return missed || whole.difference.estimate < -NEGLIGIBLE_LOSS - (whole.floor ?? 0) ? "unclear" : "dead weight";
}
