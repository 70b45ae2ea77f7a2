import { mean } from "simple-statistics";
import type { GateTrial } from "../../domain/verdict.ts";
import { TARGET_SAVING } from "../proof/bets.ts";
import { canStart, type ResultEvent, TestLog } from "../proof/log.ts";
import { costRatioOf, differenceOf } from "../proof/pair.ts";
import { type TestEnding, TestState, type TestStep, type VersionedSetup } from "../proof/state.ts";
import { Futility, SCOUTS_IN_FLIGHT } from "./futility.ts";
import type { Prior } from "./model.ts";

const PAIRS_IN_FLIGHT = { least: 2, most: 32 };
/** The share of the pairs that a test is expected to need yet that may be in flight. */
const SHARE_IN_FLIGHT = 0.07;

/** How many pairs a guess counts for when the rest of a test is forecast. */
const GUESS_WEIGHT = 20;

/** Runs a test: it says which trial starts next and which is counted next, and ends one that is not worth going on with. */
export class TestScheduler {
  readonly state: TestState;
  readonly log: TestLog;
  readonly futility: Futility;
  /** The scouting trials that are worth running now. They come before any pair. */
  scouts: TestStep[] = [];
  #stop: TestEnding | undefined;

  constructor(test: VersionedSetup, prior: Prior | undefined, scouts = Boolean(prior) && test.setup.policy.scouting) {
    this.state = new TestState(test, scouts);
    this.log = new TestLog(this.state);
    this.futility = new Futility(this.state, prior);
    this.log.onCount = ({ task, askedBy, voided, results: { candidate, incumbent } }, isFault, paused) => {
      if (!isFault && !askedBy && candidate) {
        if (incumbent) this.futility.addPair({ task, candidate, incumbent, voided }, paused);
        else this.futility.addScout(task, candidate);
      }
      this.#plan();
    };
    this.#plan();
  }

  get ending(): TestEnding | undefined {
    return this.#stop ?? this.state.ending;
  }

  next(): GateTrial | undefined {
    return this.ending ? undefined : this.log.issue(() => this.#choose());
  }

  /** Takes a result, and counts all that is then ready at the front. */
  report(event: ResultEvent): void {
    if (this.ending || !this.log.report(event)) return;
    // While only a saving keeps the test going, a bet on quality would add little but false promotions.
    const isPaused = () => !this.state.setup.aim && this.futility.qualityOdds < 1;
    while (!this.ending && this.log.count(this.#upcoming(0), isPaused()));
  }

  /** About how many more trials would promote a candidate that goes on as it has. A useless one takes fewer. */
  moreTrials(): number {
    const [{ proof, waits }, { policy }, futility] = [this.state, this.state.setup, this.futility];
    if (waits.length > 0) return 2 * waits.reduce((total, { pairs }) => total + pairs, 0);
    const differences = proof.pairs.map(differenceOf);
    const withGuess = (guess: number, values: number[]) =>
      mean([...Array<number>(GUESS_WEIGHT).fill(guess), ...values]);
    const squares = differences.map((difference) => difference ** 2);
    // Log wealth grows by about edge² / (2 × mean square) a pair, and by no more than the edge.
    const pairsFor = (distance: number, edge: number) =>
      distance / Math.min(edge, edge ** 2 / (2 * withGuess(0.2, squares)));

    const gain = Math.max(policy.targetGain / 2, withGuess(policy.targetGain, differences));
    const forQuality = pairsFor(proof.better?.distance ?? Infinity, gain);
    const measured = 1 - (costRatioOf(proof.pairs) ?? 1);
    const saving = proof.better ? measured : Math.max(measured, TARGET_SAVING);
    const forSaving =
      proof.cheaper && saving > 0 && futility.costOdds >= 1 ? proof.cheaper.pairsToWin(saving) : Infinity;
    const forCost = Math.max(forSaving, pairsFor(proof.withinMargin.distance, policy.margin));
    const pairs = futility.qualityOdds < 1 && forSaving < Infinity ? forCost : Math.min(forQuality, forCost);
    return pairs < Infinity ? 2 * Math.max(1, Math.ceil(pairs)) : 0;
  }

  #plan(): void {
    const { ending, proof } = this.state;
    this.#stop = proof.ground || ending?.kind === "vetoed" ? undefined : this.futility.stop();
    this.scouts = proof.ground || this.ending ? [] : this.futility.toScout().map((task) => this.state.scoutOn(task));
  }

  #upcoming(ahead: number): TestStep | undefined {
    return this.scouts.length > 0 ? this.scouts[ahead] : this.state.upcoming(ahead);
  }

  /** The soonest step that is not under way. Those that a change of plan has put off count against the limit too. */
  #choose(): TestStep | undefined {
    const most = this.#mostInFlight();
    const running = new Set([...this.log.flying.values()].map(({ step }) => step)).size;
    for (let ahead = 0; ahead < most; ahead++) {
      const step = this.#upcoming(ahead);
      if (step && canStart(step)) return ahead === 0 || running < most ? step : undefined;
    }
    // A log from a planner with other settings can end on results that this one would have counted. Counts are logged
    // with a result, so it takes one more trial.
    const next = running === 0 ? this.#upcoming(0) : undefined;
    return next && this.log.spareScout(next.task);
  }

  /** Steps that a verdict overtakes are wasted, so fewer may be open as one nears. */
  #mostInFlight(): number {
    if (this.scouts.length > 0) return SCOUTS_IN_FLIGHT;
    if (this.state.upcoming(0)?.askedBy) return PAIRS_IN_FLIGHT.most;
    const [{ proof, setup }, futility] = [this.state, this.futility];
    const toWin = Math.max(
      Math.min(proof.better?.distance ?? Infinity, proof.cheaper?.distance ?? Infinity),
      proof.withinMargin.distance,
    );
    const toStop = Math.log(Math.max(1, futility.qualityOdds, futility.costOdds));
    // A random walk between two walls takes the product of their distances over its variance, here about half the gain.
    const pairs = (toWin * toStop) / (setup.policy.targetGain / 2);
    return Math.min(PAIRS_IN_FLIGHT.most, PAIRS_IN_FLIGHT.least + Math.floor(SHARE_IN_FLIGHT * pairs));
  }
}
