import { mean } from "simple-statistics";
import type { GateResult, GateTask } from "../../domain/verdict.ts";
import { GainBelow, TARGET_SAVING } from "../proof/bets.ts";
import { costRatioOf, costsOf, differenceOf, type ScoredPair, worstDifferenceOf } from "../proof/pair.ts";
import { PromotionProof } from "../proof/proof.ts";
import type { TestEnding, TestState } from "../proof/state.ts";
import { Posterior, type Prior } from "./model.ts";
import { WHOLE_SHARE } from "./pass-rates.ts";

/** The gate gives up on quality when the Bayes factor for the target gain is below this. */
const GIVE_UP = { beforePairs: 0.11, inPairs: 0.23, thinHistory: 0.24 };
/** In pairs, the bar is divided by the wealth to this power, since a bet that is far behind is expensive to finish. */
const WEALTH_POWER = 0.3;
/** The hypotheses let a good candidate miss every task by chance, which flatters it on a corpus as small as this. */
const FEW_TASKS = 8;
/** It also gives up at this much evidence against that gain from the pairs: beside the model, or without one. */
const BELOW_TARGET = { backstop: 30, alone: 6 };
/** A test goes on for the sake of a saving at the first Bayes factor, of which scouting can supply up to the second. */
const SAVING = { enough: 2, scouted: 30 };
/** Scouting can settle quality before it has seen many costs. Short of this many, the bar for a saving is lower. */
const ENOUGH_COSTS = 9;
/** However clear a saving is, the test ends at this much evidence that the candidate is worse. */
const WORSE = 10;
/** A test that aims at cost ends when the Bayes factor for the target saving, or either bet's wealth, is below these. */
const COST_AIM = { factor: 0.125, cheaper: 0.5, withinMargin: 0.17 };

/** The mean square of the log of a pair's cost ratio in public results, and how many pairs that counts for. */
const USUAL_NOISE = 0.2;
const NOISE_WEIGHT = 4;

/** The most scouting trials that are planned, and so in flight, at once. */
export const SCOUTS_IN_FLIGHT = 4;

/**
 * A scouting trial costs half a pair and tells more, but proves nothing. So the gate scouts while the Bayes factor for
 * the target gain is below `factor`, on tasks whose information gain is above `information` times the square of that gain.
 */
const SCOUT_WHILE = { known: { factor: 4, information: 1.3 }, thin: { factor: 1, information: 2 } };
/** Scouting ends, at the latest, after as many trials as the target gain needs to add this many passes. */
const MOST_GAINED = 9;
/** A sample of a larger corpus holds enough tasks of each kind, and is quicker to rank. */
const MOST_SCOUTABLE = 100;

/** Decides where to scout, and when a test is not worth more trials. It may use history, since it proves nothing. */
export class Futility {
  /** The scouting trials, their total score, and the total that a useless candidate is expected to get. */
  readonly scouted = { trials: 0, candidate: 0, useless: 0 };
  readonly #state: TestState;
  /** The bets as they would be without the charge for faults. They only say whether to go on. */
  readonly #asMeasured: PromotionProof;
  readonly #isThin: boolean;
  readonly #posterior: Posterior | undefined;
  /** Tasks that the incumbent has run. Their order breaks ties. */
  readonly #scoutable: Set<GateTask>;
  readonly #belowTarget: GainBelow;
  readonly #belowTargetAtWorst: GainBelow;
  readonly #worse: GainBelow;
  readonly #scoutedSaving = new SavingFactor();
  readonly #saving = new SavingFactor();
  #wholePairs = 0;

  constructor(state: TestState, prior: Prior | undefined) {
    const { policy } = state.setup;
    this.#state = state;
    this.#asMeasured = new PromotionProof(state.setup, !state.isVersion3);
    this.#isThin = prior?.thin ?? true;
    this.#posterior = prior && new Posterior(prior);
    this.#scoutable = new Set(state.scoutingOrder?.slice(0, MOST_SCOUTABLE));
    this.#belowTarget = new GainBelow(policy.targetGain, policy.targetGain);
    this.#belowTargetAtWorst = new GainBelow(policy.targetGain, policy.targetGain);
    this.#worse = new GainBelow(0, policy.margin);
  }

  /** Takes the result of a scouting trial. */
  addScout(task: GateTask, { score, cost }: GateResult): void {
    this.scouted.trials++;
    this.scouted.candidate += score;
    this.scouted.useless += this.#posterior?.usualScore(task) ?? 0;
    this.#posterior?.add(task, score);
    const logCosts = task.history.flatMap((trial) => (trial.cost ? Math.log(trial.cost) : []));
    if (this.#asMeasured.cheaper && logCosts.length > 0 && cost !== undefined)
      this.#scoutedSaving.add(cost, Math.exp(mean(logCosts)));
  }

  addPair(pair: ScoredPair, paused: boolean): void {
    const [difference, costs] = [differenceOf(pair), costsOf(pair)];
    this.#asMeasured.add({ ...pair, voided: undefined }, paused);
    this.#posterior?.add(pair.task, pair.candidate.score, pair.incumbent.score);
    if (this.#scoutable.size < 2 * MOST_SCOUTABLE) this.#scoutable.add(pair.task);
    this.#belowTarget.add(difference);
    this.#belowTargetAtWorst.add(worstDifferenceOf(pair));
    this.#worse.add(difference);
    if (costs) this.#saving.add(...costs);
    if (Number.isInteger(pair.candidate.score) && Number.isInteger(pair.incumbent.score)) this.#wholePairs++;
  }

  /** The tasks on which the candidate should run alone before the next pair, best first. */
  toScout(): GateTask[] {
    const [model, { better, pairs }] = [this.#model, this.#asMeasured];
    const { scouting, targetGain } = this.#state.setup.policy;
    const { factor, information } = this.#isThin ? SCOUT_WHILE.thin : SCOUT_WHILE.known;
    const isSavingUnclear = pairs.length === 0 && this.#scoutedSaving.value < SAVING.enough;
    const isSettled = !better || better.won || (this.qualityOdds < 1 && !isSavingUnclear);
    if (!scouting || !model || isSettled || model.bayesFactor > factor) return [];
    const left = Math.max(0, Math.ceil(MOST_GAINED / targetGain) - this.scouted.trials);
    return [...this.#scoutable]
      .map((task) => ({ task, gain: model.informationGain(task) }))
      .filter(({ task, gain }) => this.#state.tasks.has(task) && gain > information * targetGain ** 2)
      .sort((a, b) => b.gain - a.gain)
      .slice(0, Math.min(left, SCOUTS_IN_FLIGHT))
      .map(({ task }) => task);
  }

  /** Why to give up on a candidate that has not won, if it is time to. */
  stop(): TestEnding | undefined {
    const [forQuality, forCost] = [this.qualityOdds >= 1, this.costOdds >= 1];
    // The target gain must not be ruled out once each fault counts at its worst, as it does in the proof.
    if (forQuality && this.#belowTargetAtWorst.evidence <= BELOW_TARGET.backstop) return undefined;
    if (forCost && !this.#isSavingLostToFaults) return this.#state.vetoSaving();
    if (!forQuality && !forCost) return { kind: this.#state.pairs === 0 ? "scouting" : "futility" };
    const reason = `Faults hid too many results to prove a ${forQuality ? "gain" : "saving"}.`;
    return { kind: "vetoed", guard: "faults", reason };
  }

  /** The evidence for a win on quality, over the bar for giving up: below 1, it is not worth waiting for. */
  get qualityOdds(): number {
    const [model, { evidence }, { pairs, better }] = [this.#model, this.#belowTarget, this.#asMeasured];
    if (!better) return 0;
    if (!model) return BELOW_TARGET.alone / evidence;
    const usual = pairs.length === 0 ? GIVE_UP.beforePairs : GIVE_UP.inPairs / better.wealth ** WEALTH_POWER;
    const bar = this.#isThin
      ? GIVE_UP.thinHistory
      : usual * (1 + Math.min(1, FEW_TASKS / this.#state.setup.tasks.length));
    return Math.min(model.bayesFactor / bar, BELOW_TARGET.backstop / evidence);
  }

  /** The same for a win on cost. */
  get costOdds(): number {
    const { cheaper, better, withinMargin } = this.#asMeasured;
    if (!cheaper) return 0;
    if (!better) {
      const bets = Math.min(cheaper.wealth / COST_AIM.cheaper, withinMargin.wealth / COST_AIM.withinMargin);
      return Math.min(this.#saving.value / COST_AIM.factor, bets, WORSE / this.#worse.evidence);
    }
    const costs = this.#scoutedSaving.count + this.#saving.count;
    const bar = SAVING.enough * (costs === 0 ? 1 : Math.min(1, costs / ENOUGH_COSTS) ** 2);
    const saving = (Math.min(SAVING.scouted, this.#scoutedSaving.value) * this.#saving.value) / bar;
    // Log costs can look good while the real ones lose the bet. Half its wealth gone all but ends the wait.
    return (Math.min(WORSE, saving) * Math.min(1, cheaper.wealth) ** 3) / this.#worse.evidence;
  }

  /** The posterior speaks of passes and fails, so it is set aside when too many scores are partial. */
  get #model(): Posterior | undefined {
    return this.#wholePairs >= WHOLE_SHARE * this.#asMeasured.pairs.length ? this.#posterior : undefined;
  }

  /** Whether faults have set the bet on cost so far back that the pairs that are left could not win it. */
  get #isSavingLostToFaults(): boolean {
    const { proof, pairs, maxPairs } = this.#state;
    if (!proof.cheaper || proof.cheaper.wealth >= (this.#asMeasured.cheaper?.wealth ?? 0)) return false;
    return proof.cheaper.pairsToWin(Math.max(TARGET_SAVING, 1 - (costRatioOf(proof.pairs) ?? 1))) > maxPairs - pairs;
  }
}

/** A Bayes factor for a saving, from log costs. Rare expensive trials fool it, so it only decides whether to go on. */
class SavingFactor {
  count = 0;
  #sum = 0;
  #squares = 0;

  /** How much better the target saving explains the costs than no saving does. */
  get value(): number {
    if (this.count === 0) return 1;
    const noise =
      (NOISE_WEIGHT * USUAL_NOISE + this.#squares - this.#sum ** 2 / this.count) / (NOISE_WEIGHT + this.count - 1);
    const target = Math.log(1 - TARGET_SAVING);
    return Math.exp(Math.min(50, (target * (this.#sum - (this.count * target) / 2)) / noise));
  }

  add(candidate: number, incumbent: number): void {
    const logRatio = candidate === incumbent ? 0 : Math.max(-1.5, Math.min(1.5, Math.log(candidate / incumbent)));
    this.count++;
    this.#sum += logRatio;
    this.#squares += logRatio ** 2;
  }
}
