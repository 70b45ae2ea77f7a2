import { pick, type Random, seededRandom } from "../domain/random.ts";
import type { GateResult, GateSetup, GateTask, GateTrial, Guard as GuardName } from "../domain/verdict.ts";
import type { Baseline } from "./baseline.ts";
import { Futility } from "./futility.ts";
import { guardsOf } from "./guards/all.ts";
import { type FaultGuard, faultGuard } from "./guards/faults.ts";
import type { Guard, Wait } from "./guards/guard.ts";
import type { Pair } from "./pair.ts";
import { type Ground, Proof } from "./proof.ts";

/** A scouting trial, or a pair with its arms in the order in which they start. */
export interface Step {
  task: GateTask;
  arms: readonly GateTrial["arm"][];
  kind: "scouting" | "drawing" | "checking";
  /** Set for a pair that a guard asked for, on tasks of its choice. Only that guard counts it. */
  askedBy?: Guard;
}

export type Ending =
  | { kind: "won"; ground: Ground }
  | { kind: "vetoed"; guard: GuardName; reason: string }
  | { kind: "scouting" | "futility" | "limit" };

/** A guard gets at most this many pairs at a time, since each result can change what it needs. */
const GUARD_BATCH = 4;

/**
 * A test as one worker would run it, one step after another. More workers run upcoming steps early, but steps are
 * counted in this order, so the verdict does not depend on how many workers there are or on which finishes first.
 */
export class Judge {
  readonly proof: Proof;
  readonly futility: Futility;
  /** The pairs that guards asked for. */
  checks = 0;
  /** What stands between a winner and its promotion. */
  waits: Wait[] = [];
  ending: Ending | undefined;
  readonly setup: GateSetup;
  readonly #faults: FaultGuard;
  readonly #guards: Guard[];
  /** Separate streams, so that history and guards have no say in which tasks the proof draws. */
  readonly #random: { draws: Random; detours: Random };
  readonly #draws: Step[] = [];
  /** Pairs for guards. They come before any draw. */
  readonly #checks: Step[] = [];
  /** The scouting trials that are worth running now. They too come before any draw. */
  #scouts: Step[] = [];
  /** Each task's next scouting trial. It stays the same step when plans change, so that no result is wasted. */
  readonly #nextScouts = new Map<GateTask, Step>();

  constructor(setup: GateSetup, baseline: Baseline | undefined) {
    const { policy } = setup;
    this.setup = setup;
    this.proof = new Proof(policy);
    this.#faults = faultGuard(policy.maxFaultRate);
    this.#guards = [this.#faults, ...guardsOf(setup, this.proof.pairs)];
    const draws = seededRandom(setup.seed);
    this.#random = { draws, detours: seededRandom(Math.floor(draws() * 2 ** 32)) };
    this.futility = new Futility(setup, baseline, this.proof, this.#random.detours);
    this.#planScouting();
  }

  get pairs(): number {
    return this.proof.pairs.length + this.checks;
  }

  get phase(): Step["kind"] {
    return (this.#checks[0] ?? this.#scouts[0])?.kind ?? "drawing";
  }

  /** The step that comes `ahead` places after the next, unless results change the course. */
  upcoming(ahead: number): Step | undefined {
    if (this.ending) return undefined;
    if (this.phase === "scouting") return this.#scouts[ahead];
    if (this.pairs + ahead >= this.setup.policy.maxPairs) return undefined;
    if (this.phase === "checking") return this.#checks[ahead];
    while (this.#draws.length <= ahead) this.#draws.push(pairOn(this.setup.tasks, this.#random.draws));
    return this.#draws[ahead];
  }

  /** Takes a spoilt attempt at the next step. */
  fault(): void {
    this.#faults.attempt(true);
    this.ending = this.#veto([this.#faults]);
  }

  /** Takes the results of the next step. */
  count(candidate: GateResult, incumbent: GateResult | undefined): void {
    const step = this.#checks.shift() ?? this.#scouts.shift() ?? this.#draws.shift();
    this.#faults.attempt(false);
    if (step?.kind === "scouting") this.#scout(step.task, candidate);
    else if (step && incumbent) this.#pair({ task: step.task, candidate, incumbent }, step.askedBy);
    this.#planScouting();
  }

  #planScouting(): void {
    this.#scouts = (this.ending || this.proof.ground ? [] : this.futility.toScout()).map((task) => {
      const step = this.#nextScouts.get(task) ?? { task, arms: ["candidate"], kind: "scouting" };
      this.#nextScouts.set(task, step);
      return step;
    });
  }

  #scout(task: GateTask, result: GateResult): void {
    this.#nextScouts.delete(task);
    this.futility.scout(task, result);
    this.ending = this.#decide();
  }

  #pair(pair: Pair, askedBy: Guard | undefined): void {
    if (askedBy) this.checks++;
    else {
      // While only a saving keeps the test going, a bet on quality would add little but false promotions.
      this.proof.add(pair, this.futility.qualityHope >= 1);
      this.futility.add(pair);
    }
    const guards = askedBy ? [askedBy] : this.#guards;
    for (const guard of guards) guard.see?.(pair);
    this.ending = this.#veto(guards) ?? this.#decide();
    if (!this.ending && this.pairs >= this.setup.policy.maxPairs) this.ending = { kind: "limit" };
  }

  #veto(guards: readonly Guard[]): Ending | undefined {
    for (const guard of guards) {
      const reason = guard.veto(this.proof.ground);
      if (reason) return { kind: "vetoed", guard: guard.name, reason };
    }
    return undefined;
  }

  #decide(): Ending | undefined {
    if (this.#checks.length > 0) return undefined;
    const { ground } = this.proof;
    this.waits = ground ? this.#guards.flatMap((guard) => this.#consult(guard, ground) ?? []) : [];
    if (ground) return this.waits.length === 0 ? { kind: "won", ground } : undefined;
    if (this.futility.qualityHope >= 1 || this.futility.costHope >= 1) return undefined;
    return { kind: this.pairs === 0 ? "scouting" : "futility" };
  }

  /** Asks a guard about a winner, and lines up the pairs that it wants. */
  #consult(guard: Guard, ground: Ground): Wait | undefined {
    const wait = guard.wait?.(ground);
    for (let count = 0; wait?.tasks && count < Math.min(GUARD_BATCH, wait.pairs); count++) {
      this.#checks.push({ ...pairOn(wait.tasks, this.#random.detours), kind: "checking", askedBy: guard });
    }
    return wait;
  }
}

/** Tasks are drawn with replacement: each pair's mean difference is then the gain, whatever came before it. */
function pairOn(tasks: readonly GateTask[], random: Random): Step {
  const task = pick(tasks, random);
  return { task, arms: random() < 0.5 ? ["incumbent", "candidate"] : ["candidate", "incumbent"], kind: "drawing" };
}
