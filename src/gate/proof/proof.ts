import type { GateSetup, WinGround } from "../../domain/verdict.ts";
import { Bet, SavingBet } from "./bets.ts";
import { costsOf, type ScoredPair, worstDifferenceOf } from "./pair.ts";

/** The share of alpha that the bet on cost may spend, by aim. A saving is far less noisy than a gain. */
const COST_SHARE = { quality: 0, cost: 1, both: 0.05 };
/** With all of alpha, a saving could be proven before a rare, far more expensive trial has had a chance to turn up. */
const LEAST_COST_PAIRS = 110;

/** The case for promotion. It sees only fresh pairs on tasks drawn at random: no history, and no scouting. */
export class PromotionProof {
  readonly pairs: ScoredPair[] = [];
  /** That the gain is above 0. Missing when the aim is cost. */
  readonly better: Bet | undefined;
  /** That the gain is above minus the margin. */
  readonly withinMargin: Bet;
  /** That the mean cost is lower, up to a ceiling. Missing if it has no share of alpha, or once a cost is unknown. */
  cheaper: SavingBet | undefined;
  readonly #margin: number;

  constructor({ policy, aim }: Pick<GateSetup, "policy" | "aim">, hasCeiling = true) {
    const { alpha, targetGain, margin, costMetric } = policy;
    const costRate = costMetric === "none" ? 0 : COST_SHARE[aim ?? "both"] * alpha;
    this.better = aim === "cost" ? undefined : new Bet(alpha - costRate, targetGain);
    this.withinMargin = new Bet(alpha, aim === "cost" ? margin / (1 - margin) : targetGain);
    this.cheaper = costRate > 0 ? new SavingBet(costRate, hasCeiling, aim ? LEAST_COST_PAIRS : 0) : undefined;
    this.#margin = margin;
  }

  /** Both grounds need the margin, so that a candidate past the margin has one chance of alpha and not two. */
  get ground(): WinGround | undefined {
    if (!this.withinMargin.won) return undefined;
    if (this.better?.won) return "quality";
    return this.cheaper?.won ? "cost" : undefined;
  }

  /** From 0, where the test starts, to 1, where it wins. */
  get progress(): number {
    return Math.min(this.withinMargin.progress, Math.max(this.better?.progress ?? 0, this.cheaper?.progress ?? 0));
  }

  /** While the bet on cost is open, the one on quality can be `paused`. That must be settled before the pair is seen. */
  add(pair: ScoredPair, paused = false): void {
    const [difference, costs] = [worstDifferenceOf(pair), costsOf(pair)];
    this.pairs.push(pair);
    if (!paused || !this.cheaper) this.better?.add(difference);
    this.withinMargin.add((difference + this.#margin) / (1 - this.#margin));
    const faulted = pair.voided?.map((attempt) => attempt.faulted);
    if (costs) this.cheaper?.addCosts(...costs, faulted);
    // Leaving the pair out would favour an arm whose expensive trials are the ones that go unmeasured.
    else this.cheaper = undefined;
  }
}
