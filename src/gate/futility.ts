import type { Policy } from "../domain/policy.ts";
import type { GateResult } from "../domain/verdict.ts";
import type { Baseline, Prospect } from "./baseline.ts";
import { Doubt } from "./doubt.ts";
import { Outlook } from "./outlook.ts";
import { costsOf, differenceOf, type Pair } from "./pair.ts";
import type { Proof } from "./proof.ts";
import { mostlyWhole } from "./rates.ts";
import { SavingHint } from "./saving.ts";

/** A test ends when the Bayes factor for the target gain is below this. Pairs cost more than scouting trials do. */
const GIVE_UP = { scouting: 0.16, pairs: 0.24, pairsAfterScouting: 0.42 };
/**
 * After scouting, that bar is divided by the wealth to this power, since a bet that is far behind is dear to finish.
 * On a noisy corpus good candidates fall behind too, so the power drops with the incumbent's noise.
 */
const WEALTH_POWER = { calm: 0.45, noisy: 0.1 };
const NOISE = { calm: 0.19, noisy: 0.26 };
/** It also ends at this much evidence against that gain from the pairs: beside an outlook, or without one. */
const DOUBT = { backstop: 25, alone: 6 };
/** Scouting hands over to pairs at these Bayes factors. */
const PROMISING = { gain: 4, saving: 30 };
/** A test goes on for the sake of a saving at this Bayes factor. */
const WORTH_A_LOOK = 1.8;
/** However clear a saving is, the test ends at this much evidence that the candidate is worse. */
const WORSE = 10;

/** Decides when a test is not worth more trials. It may use history, since all it can do is keep the incumbent. */
export class Futility {
  /** The scouting trials, their total score, and the total that the incumbent's history leads one to expect. */
  readonly scouted = { trials: 0, candidate: 0, incumbent: 0 };
  readonly #proof: Proof;
  readonly #outlook: Outlook | undefined;
  readonly #belowTarget: Doubt;
  readonly #worse: Doubt;
  readonly #scoutedSaving = new SavingHint();
  readonly #saving = new SavingHint();
  readonly #wealthPower: number;
  #wholePairs = 0;

  constructor({ targetGain, margin }: Policy, baseline: Baseline | undefined, proof: Proof) {
    this.#proof = proof;
    this.#outlook = baseline && new Outlook(baseline);
    this.#belowTarget = new Doubt(targetGain, targetGain);
    this.#worse = new Doubt(0, margin);
    const noisy = Math.max(0, Math.min(1, ((baseline?.noise ?? 1) - NOISE.calm) / (NOISE.noisy - NOISE.calm)));
    this.#wealthPower = WEALTH_POWER.calm + noisy * (WEALTH_POWER.noisy - WEALTH_POWER.calm);
  }

  /** Takes a scouting trial, and says whether that settles what scouting is for. */
  scout({ task, rate, cost }: Prospect, result: GateResult): "hopeless" | "promising" | undefined {
    this.scouted.trials++;
    this.scouted.candidate += result.score;
    this.scouted.incumbent += rate;
    this.#outlook?.add(task.id, result.score);
    if (this.#proof.cheaper && cost && result.cost !== undefined) this.#scoutedSaving.add(result.cost, cost);
    const [gain, saving] = [this.#outlook?.hope ?? 1, this.#scoutedSaving.hope];
    if (gain > PROMISING.gain || saving > PROMISING.saving) return "promising";
    return gain < GIVE_UP.scouting && saving < WORTH_A_LOOK ? "hopeless" : undefined;
  }

  add(pair: Pair): void {
    const [difference, costs] = [differenceOf(pair), costsOf(pair)];
    this.#outlook?.add(pair.task.id, pair.candidate.score, pair.incumbent.score);
    this.#belowTarget.add(difference);
    this.#worse.add(difference);
    if (costs) this.#saving.add(...costs);
    if (Number.isInteger(pair.candidate.score) && Number.isInteger(pair.incumbent.score)) this.#wholePairs++;
  }

  /** Below 1, a win on quality is not worth waiting for. */
  get qualityHope(): number {
    const { evidence } = this.#belowTarget;
    if (!this.#outlook || !mostlyWhole(this.#wholePairs, this.#proof.pairs.length)) return DOUBT.alone / evidence;
    const lead = this.#proof.better.wealth ** this.#wealthPower;
    const bar = this.scouted.trials > 0 ? GIVE_UP.pairsAfterScouting / lead : GIVE_UP.pairs;
    return Math.min(this.#outlook.hope / bar, DOUBT.backstop / evidence);
  }

  /** Below 1, a win on cost is not worth waiting for. */
  get costHope(): number {
    const { cheaper } = this.#proof;
    if (!cheaper) return 0;
    const saving = (Math.min(PROMISING.saving, this.#scoutedSaving.hope) * this.#saving.hope) / WORTH_A_LOOK;
    // Log costs can look good while the real ones lose the bet. Half its wealth gone all but ends the wait.
    return (Math.min(WORSE, saving) * Math.min(1, cheaper.wealth) ** 3) / this.#worse.evidence;
  }
}
