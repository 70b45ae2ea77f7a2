import { pick, type Random, seededRandom } from "../domain/random.ts";
import type { GateResult, GateSetup, GateTask, GateTrial, GuardName } from "../domain/verdict.ts";
import type { Baseline } from "./baseline.ts";
import { Futility } from "./futility.ts";
import { guardsOf, savingGuardsOf } from "./guards/all.ts";
import { type FaultGuard, faultGuard } from "./guards/faults.ts";
import type { Guard, Wait } from "./guards/guard.ts";
import { mostLeftOut } from "./left-out.ts";
import { costRatioOf, differenceOf, type Pair, type VoidedAttempt } from "./pair.ts";
import { type Ground, Proof } from "./proof.ts";
import { REACH, TARGET_SAVING } from "./saving.ts";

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
/** A task that has never run is left out once it has faulted this often before its agent started. */
const MOST_FALSE_STARTS = 3;

/** Goes up whenever the same setup and results could give other trials or another verdict. */
export const GATE_VERSION = 4;

/**
 * A test as one worker would run it, one step after another. More workers run upcoming steps early, but steps are
 * counted in this order, so the verdict does not depend on how many workers there are or on which finishes first.
 */
export class Judge {
  readonly proof: Proof;
  readonly futility: Futility;
  /** The bets as they would be without the charge for faults. They prove nothing, and only say whether to go on. */
  readonly #asMeasured: Proof;
  /** The pairs that guards asked for. */
  checks = 0;
  /** What stands between a winner and its promotion. */
  waits: Wait[] = [];
  ending: Ending | undefined;
  readonly setup: GateSetup;
  /** The tasks that have not been left out. */
  readonly tasks: Set<GateTask>;
  /** The candidate's lead on each task that has had a pair, the guards' pairs included. */
  readonly leads = new Map<GateTask, number>();
  /** Version 3 took a rerun as it came, and had no ceiling and no guards on a saving. Its tests still replay and resume. */
  readonly #isVersion3: boolean;
  #maxPairs: number;
  readonly #hasRun = new Set<GateTask>();
  readonly #falseStarts = new Map<GateTask, number>();
  /** The faulted attempts at each step that is still open. */
  readonly #voided = new Map<Step, VoidedAttempt[]>();
  readonly #faults: FaultGuard;
  readonly #guards: Guard[];
  /** Separate streams, so that history and guards have no say in which tasks the proof draws. */
  readonly #random: { draws: Random; detours: Random };
  #draws: Step[] = [];
  /** Pairs for guards. They come before any draw. */
  #checks: Step[] = [];
  /** The scouting trials that are worth running now. They too come before any draw. */
  #scouts: Step[] = [];
  /** Each task's next scouting trial. It stays the same step when plans change, so that no result is wasted. */
  readonly #nextScouts = new Map<GateTask, Step>();

  constructor(setup: GateSetup, baseline: Baseline | undefined, version = GATE_VERSION) {
    const { policy } = setup;
    this.setup = setup;
    this.tasks = new Set(setup.tasks);
    this.#isVersion3 = version === 3;
    this.#maxPairs = policy.maxPairs;
    this.proof = new Proof(policy, !this.#isVersion3);
    this.#asMeasured = new Proof(policy, !this.#isVersion3);
    this.#faults = faultGuard(policy.maxFaultRate);
    this.#guards = [this.#faults, ...guardsOf(setup, this.proof.pairs)];
    if (!this.#isVersion3) this.#guards.push(...savingGuardsOf(setup, this.proof.pairs, this.tasks));
    const draws = seededRandom(setup.seed);
    this.#random = { draws, detours: seededRandom(Math.floor(draws() * 2 ** 32)) };
    this.futility = new Futility(setup, baseline, this.#asMeasured, this.#random.detours);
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
    if (this.pairs + ahead >= this.#maxPairs) return undefined;
    if (this.phase === "checking") return this.#checks[ahead];
    while (this.#draws.length <= ahead) {
      const step = pairOn(this.setup.tasks, this.#random.draws);
      if (this.tasks.has(step.task)) this.#draws.push(step);
    }
    return this.#draws[ahead];
  }

  /** Takes an attempt at the next step that faulted once an agent was at work. */
  fault(step: Step, attempt: VoidedAttempt): void {
    if (!this.#isVersion3) this.#voided.set(step, [...(this.#voided.get(step) ?? []), attempt]);
    this.#countFault();
  }

  /** Takes an attempt at the next step that faulted before its agent started. */
  falseStart({ task }: Step): void {
    const { length } = this.setup.tasks;
    const starts = (this.#falseStarts.get(task) ?? 0) + 1;
    this.#falseStarts.set(task, starts);
    // A task that has run stays in, so that every pair that the proof counts is drawn from the same tasks.
    if (this.#hasRun.has(task) || length - this.tasks.size >= mostLeftOut(length)) this.#countFault();
    else if (starts >= MOST_FALSE_STARTS) this.#leaveOut(task);
  }

  /** Takes the results of the next step. */
  count(candidate: GateResult, incumbent: GateResult | undefined): void {
    const step = this.#checks.shift() ?? this.#scouts.shift() ?? this.#draws.shift();
    this.#faults.attempt(false);
    if (!step) return;
    const [{ task }, voided] = [step, this.#voided.get(step)];
    this.#voided.delete(step);
    this.#hasRun.add(task);
    if (step.kind === "scouting") this.#scout(task, candidate);
    else if (incumbent) this.#pair({ task, candidate, incumbent, voided }, step.askedBy);
    this.#planScouting();
  }

  #countFault(): void {
    this.#faults.attempt(true);
    this.ending = this.#veto([this.#faults]);
  }

  #leaveOut(task: GateTask): void {
    this.tasks.delete(task);
    this.#draws = this.#draws.filter((step) => step.task !== task);
    this.#checks = this.#checks.filter((step) => step.task !== task);
    this.futility.scouting?.leaveOut(task);
    const reason = `The critical task ${task.id} always faults before its agent starts, so no candidate can be checked on it.`;
    this.ending = task.critical
      ? { kind: "vetoed", guard: "faults", reason }
      : (this.#veto(this.#guards) ?? this.#decide());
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
    this.leads.set(pair.task, (this.leads.get(pair.task) ?? 0) + differenceOf(pair));
    if (askedBy) this.checks++;
    else {
      // While only a saving keeps the test going, a bet on quality would add little but false promotions.
      const onQuality = this.futility.qualityHope >= 1;
      this.proof.add(pair, onQuality);
      this.#asMeasured.add({ ...pair, voided: undefined }, onQuality);
      this.futility.add(pair);
    }
    const guards = askedBy ? [askedBy] : this.#guards;
    for (const guard of guards) guard.see?.(pair);
    this.ending = this.#veto(guards) ?? this.#decide();
    if (!this.ending && this.pairs >= this.#maxPairs) this.ending = { kind: "limit" };
  }

  #veto(guards: readonly Guard[], ask = (guard: Guard) => guard.veto(this.proof.ground)): Ending | undefined {
    for (const guard of guards) {
      const reason = ask(guard);
      if (reason) return { kind: "vetoed", guard: guard.name, reason };
    }
    return undefined;
  }

  #decide(): Ending | undefined {
    if (this.#checks.length > 0) return undefined;
    const { ground } = this.proof;
    this.waits = ground ? this.#guards.flatMap((guard) => this.#consult(guard, ground) ?? []) : [];
    if (ground) return this.waits.length === 0 ? { kind: "won", ground } : undefined;
    const { qualityHope, costHope, isGainLostToFaults } = this.futility;
    if (qualityHope >= 1 && !isGainLostToFaults) return undefined;
    if (costHope >= 1 && !this.#isSavingLostToFaults) return this.#veto(this.#guards, (guard) => guard.vetoSaving?.());
    if (qualityHope >= 1 || costHope >= 1) {
      const reason = `Faults hid too many results to prove a ${qualityHope >= 1 ? "gain" : "saving"}.`;
      return { kind: "vetoed", guard: "faults", reason };
    }
    return { kind: this.pairs === 0 ? "scouting" : "futility" };
  }

  /** Whether faults have set the bet on cost so far back that the pairs that are left could not win it. */
  get #isSavingLostToFaults(): boolean {
    const { cheaper, pairs } = this.proof;
    if (!cheaper || cheaper.wealth >= (this.#asMeasured.cheaper?.wealth ?? 0)) return false;
    const saving = Math.max(TARGET_SAVING, 1 - (costRatioOf(pairs) ?? 1));
    return (REACH * cheaper.distance) / saving > this.#maxPairs - this.pairs;
  }

  /** Asks a guard about a winner, and lines up the pairs that it wants. */
  #consult(guard: Guard, ground: Ground): Wait | undefined {
    const wait = guard.wait?.(ground);
    if (!wait?.tasks) return wait;
    const tasks = wait.tasks.filter((task) => this.tasks.has(task));
    if (tasks.length === 0) return undefined;
    const pools = wait.onEach
      ? tasks.map((task) => [task])
      : Array.from({ length: Math.min(GUARD_BATCH, wait.pairs) }, () => tasks);
    if (wait.onEach) this.#maxPairs += pools.length;
    for (const pool of pools) {
      this.#checks.push({ ...pairOn(pool, this.#random.detours), kind: "checking", askedBy: guard });
    }
    return wait;
  }
}

/** Tasks are drawn with replacement: each pair's mean difference is then the gain, whatever came before it. */
function pairOn(tasks: readonly GateTask[], random: Random): Step {
  const task = pick(tasks, random);
  return { task, arms: random() < 0.5 ? ["incumbent", "candidate"] : ["candidate", "incumbent"], kind: "drawing" };
}
