import { pick, type Random, seededRandom } from "../domain/random.ts";
import type { GateResult, GateSetup, GateTask, GateTrial, Guard as GuardName } from "../domain/verdict.ts";
import type { Baseline, Prospect } from "./baseline.ts";
import { Futility } from "./futility.ts";
import { guardsOf } from "./guards/all.ts";
import { type FaultGuard, faultGuard } from "./guards/faults.ts";
import type { Guard, Wait } from "./guards/guard.ts";
import type { Pair } from "./pair.ts";
import { type Ground, Proof } from "./proof.ts";
import { scoutingRoute } from "./scouting.ts";

/** A scouting trial, or a pair with its arms in the order in which they start. */
export interface Step {
  task: GateTask;
  arms: readonly GateTrial["arm"][];
  /** Set for a scouting trial. */
  prospect?: Prospect;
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
  /** Scouting trials, or pairs for guards. They come before any draw. */
  #detour: Step[];

  constructor(setup: GateSetup, baseline: Baseline | undefined) {
    const { policy } = setup;
    this.setup = setup;
    this.proof = new Proof(policy);
    this.futility = new Futility(policy, baseline, this.proof);
    this.#faults = faultGuard(policy.maxFaultRate);
    this.#guards = [this.#faults, ...guardsOf(setup, this.proof.pairs)];
    const draws = seededRandom(setup.seed);
    this.#random = { draws, detours: seededRandom(Math.floor(draws() * 2 ** 32)) };
    const route = scoutingRoute(baseline?.prospects ?? [], policy.targetGain, this.#random.detours);
    this.#detour = route.map((prospect) => ({ task: prospect.task, arms: ["candidate"], prospect }));
  }

  get pairs(): number {
    return this.proof.pairs.length + this.checks;
  }

  get phase(): "scouting" | "drawing" | "checking" {
    const [step] = this.#detour;
    if (!step) return "drawing";
    return step.prospect ? "scouting" : "checking";
  }

  /** The step that comes `ahead` places after the next, unless results change the course. */
  upcoming(ahead: number): Step | undefined {
    if (this.ending) return undefined;
    if (this.phase !== "scouting" && this.pairs + ahead >= this.setup.policy.maxPairs) return undefined;
    if (this.#detour.length > 0) return this.#detour[ahead];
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
    const step = this.#detour.shift() ?? this.#draws.shift();
    this.#faults.attempt(false);
    if (step?.prospect) this.#scout(step.prospect, candidate);
    else if (step && incumbent) this.#pair({ task: step.task, candidate, incumbent }, step.askedBy);
  }

  #scout(prospect: Prospect, result: GateResult): void {
    const finding = this.futility.scout(prospect, result);
    if (finding === "hopeless") this.ending = { kind: "scouting" };
    if (finding === "promising") this.#detour = [];
  }

  #pair(pair: Pair, askedBy: Guard | undefined): void {
    if (askedBy) this.checks++;
    else {
      this.proof.add(pair);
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
    if (this.#detour.length > 0) return undefined;
    const { ground } = this.proof;
    this.waits = ground ? this.#guards.flatMap((guard) => this.#consult(guard, ground) ?? []) : [];
    if (ground) return this.waits.length === 0 ? { kind: "won", ground } : undefined;
    return this.futility.qualityHope < 1 && this.futility.costHope < 1 ? { kind: "futility" } : undefined;
  }

  /** Asks a guard about a winner, and lines up the pairs that it wants. */
  #consult(guard: Guard, ground: Ground): Wait | undefined {
    const wait = guard.wait?.(ground);
    for (let count = 0; wait?.tasks && count < Math.min(GUARD_BATCH, wait.pairs); count++) {
      this.#detour.push({ ...pairOn(wait.tasks, this.#random.detours), askedBy: guard });
    }
    return wait;
  }
}

/** Tasks are drawn with replacement: each pair's mean difference is then the gain, whatever came before it. */
function pairOn(tasks: readonly GateTask[], random: Random): Step {
  return { task: pick(tasks, random), arms: random() < 0.5 ? ["incumbent", "candidate"] : ["candidate", "incumbent"] };
}
