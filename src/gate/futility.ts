import type { Random } from "../domain/random.ts";
import type { GateResult, GateSetup, GateTask } from "../domain/verdict.ts";
import type { Baseline } from "./baseline.ts";
import { Doubt } from "./doubt.ts";
import { Outlook } from "./outlook.ts";
import { costsOf, differenceOf, type Pair, worstDifferenceOf } from "./pair.ts";
import type { Proof } from "./proof.ts";
import { mostlyWhole } from "./rates.ts";
import { SavingHint } from "./saving.ts";
import { Scouting } from "./scouting.ts";

/** The gate gives up on quality when the Bayes factor for the target gain is below this. */
const GIVE_UP = { beforePairs: 0.11, inPairs: 0.23, thinHistory: 0.24 };
/** In pairs, the bar is divided by the wealth to this power, since a bet that is far behind is expensive to finish. */
const WEALTH_POWER = 0.3;
/** The stories let a good candidate miss every task by chance, which flatters it on a corpus as small as this. */
const FEW_TASKS = 8;
/** It also gives up at this much evidence against that gain from the pairs: beside an outlook, or without one. */
const DOUBT = { backstop: 30, alone: 6 };
/** A test goes on for the sake of a saving at the first Bayes factor, of which scouting can supply up to the second. */
const SAVING = { worthALook: 2, scouted: 30 };
/** Scouting can settle quality before it has seen many costs. Short of this many, the bar for a saving is lower. */
const ENOUGH_COSTS = 9;
/** However clear a saving is, the test ends at this much evidence that the candidate is worse. */
const WORSE = 10;

/** Decides when to scout, and when a test is not worth more trials. It may use history, since it proves nothing. */
export class Futility {
  readonly scouting: Scouting | undefined;
  readonly #proof: Proof;
  readonly #baseline: Baseline | undefined;
  readonly #outlook: Outlook | undefined;
  readonly #belowTarget: Doubt;
  readonly #belowTargetAtWorst: Doubt;
  readonly #worse: Doubt;
  readonly #scoutedSaving = new SavingHint();
  readonly #saving = new SavingHint();
  #wholePairs = 0;

  constructor(setup: GateSetup, baseline: Baseline | undefined, proof: Proof, random: Random) {
    const { targetGain, margin, scouting } = setup.policy;
    this.#proof = proof;
    this.#baseline = baseline;
    this.#belowTarget = new Doubt(targetGain, targetGain);
    this.#belowTargetAtWorst = new Doubt(targetGain, targetGain);
    this.#worse = new Doubt(0, margin);
    if (!baseline) return;
    this.#outlook = new Outlook(baseline);
    if (scouting) this.scouting = new Scouting(setup, this.#outlook, baseline.thin, random);
  }

  /** The tasks on which the candidate should run alone before the next pair, best first. */
  toScout(): GateTask[] {
    const { better, pairs } = this.#proof;
    const isSavingUnclear = pairs.length === 0 && this.#scoutedSaving.hope < SAVING.worthALook;
    const isSettled = better.won || (this.qualityHope < 1 && !isSavingUnclear);
    return this.scouting && this.#isModelled && !isSettled ? this.scouting.plan() : [];
  }

  scout(task: GateTask, { score, cost }: GateResult): void {
    const usual = this.#baseline?.tasks.get(task)?.cost;
    this.scouting?.add(task, score);
    if (this.#proof.cheaper && usual && cost !== undefined) this.#scoutedSaving.add(cost, usual);
  }

  add(pair: Pair): void {
    const [difference, costs] = [differenceOf(pair), costsOf(pair)];
    this.#outlook?.add(pair.task, pair.candidate.score, pair.incumbent.score);
    this.scouting?.meet(pair.task);
    this.#belowTarget.add(difference);
    this.#belowTargetAtWorst.add(worstDifferenceOf(pair));
    this.#worse.add(difference);
    if (costs) this.#saving.add(...costs);
    if (Number.isInteger(pair.candidate.score) && Number.isInteger(pair.incumbent.score)) this.#wholePairs++;
  }

  /** Below 1, a win on quality is not worth waiting for. */
  get qualityHope(): number {
    const { evidence } = this.#belowTarget;
    if (!this.#outlook || !this.#isModelled) return DOUBT.alone / evidence;
    return Math.min(this.#outlook.hope / this.#qualityBar, DOUBT.backstop / evidence);
  }

  /** Whether the target gain is ruled out once each fault counts at its worst, as it does in the proof. */
  get isGainLostToFaults(): boolean {
    return this.#belowTargetAtWorst.evidence > DOUBT.backstop;
  }

  /** Below 1, a win on cost is not worth waiting for. */
  get costHope(): number {
    const { cheaper } = this.#proof;
    if (!cheaper) return 0;
    const saving = (Math.min(SAVING.scouted, this.#scoutedSaving.hope) * this.#saving.hope) / this.#savingBar;
    // Log costs can look good while the real ones lose the bet. Half its wealth gone all but ends the wait.
    return (Math.min(WORSE, saving) * Math.min(1, cheaper.wealth) ** 3) / this.#worse.evidence;
  }

  /** The outlook speaks of passes and fails, and says little about partial scores. */
  get #isModelled(): boolean {
    return mostlyWhole(this.#wholePairs, this.#proof.pairs.length);
  }

  get #savingBar(): number {
    const costs = this.#scoutedSaving.count + this.#saving.count;
    return SAVING.worthALook * (costs === 0 ? 1 : Math.min(1, costs / ENOUGH_COSTS) ** 2);
  }

  get #qualityBar(): number {
    if (!this.#baseline || this.#baseline.thin) return GIVE_UP.thinHistory;
    const { pairs, better } = this.#proof;
    const bar = pairs.length === 0 ? GIVE_UP.beforePairs : GIVE_UP.inPairs / better.wealth ** WEALTH_POWER;
    return bar * (1 + Math.min(1, FEW_TASKS / this.#baseline.tasks.size));
  }
}
