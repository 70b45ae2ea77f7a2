import { pick, type Random, seededRandom, shuffled } from "../../domain/random.ts";
import type {
  GateResult,
  GateSetup,
  GateTask,
  GateTrial,
  GuardName,
  PairTally,
  WinGround,
} from "../../domain/verdict.ts";
import { costWinGuardsOf } from "./cost-win-guards.ts";
import { faultGuard, type Guard, guardsOf, type Wait } from "./guards.ts";
import { addToTally, differenceOf, type ScoredPair, type VoidedAttempt } from "./pair.ts";
import { PromotionProof } from "./proof.ts";

/** Goes up whenever the same log could give another proof, or another answer from a guard. The planner has no part in it. */
export const GATE_VERSION = 4;

/** What a test froze before its first trial. */
export interface VersionedSetup {
  gateVersion: number;
  setup: GateSetup;
}

/** A scouting trial or a pair, from when it is drawn until it is counted. */
export interface TestStep {
  task: GateTask;
  /** In the order in which they start. A scouting trial has only the candidate. */
  arms: readonly GateTrial["arm"][];
  /** Set for a pair that a guard asked for, on tasks of its choice. Only that guard counts it. */
  askedBy?: Guard;
  /** A pair's number, from when it is first issued. */
  pair?: number;
  /** How many of the arms have been issued in this attempt, and their results so far. */
  issued: number;
  results: Partial<Record<GateTrial["arm"], GateResult>>;
  /** The faulted attempts that are not counted yet. */
  faults: (VoidedAttempt | "unstarted")[];
  /** The counted ones in which an agent was at work. */
  voided?: VoidedAttempt[];
}

export type TestEnding =
  | { kind: "won"; ground: WinGround }
  | { kind: "vetoed"; guard: GuardName; reason: string }
  | { kind: "scouting" | "futility" | "limit" };

/** A guard gets at most this many pairs at a time, since each result can change what it needs. */
const GUARD_BATCH = 4;
/** A task that has never run is left out once it has faulted this often before its agent started. */
const MOST_FALSE_STARTS = 3;

/**
 * The pairs that a test must run, and what they prove. More workers run upcoming pairs early, but pairs are counted in
 * this order, so the verdict does not depend on how many workers there are or on which finishes first.
 */
export class TestState {
  readonly setup: GateSetup;
  readonly proof: PromotionProof;
  /** The tasks that have not been left out. */
  readonly tasks: Set<GateTask>;
  /** The tasks that have history, shuffled, if the test began with a planner that scouts. */
  readonly scoutingOrder: GateTask[] | undefined;
  /** The candidate's lead on each task that has had a pair, the guards' pairs included. */
  readonly leads = new Map<GateTask, number>();
  /** Version 3 took a rerun as it came, and had no ceiling and one guard on a saving. Its tests still replay and resume. */
  readonly isVersion3: boolean;
  /** The pairs counted, the guards' included, and how they ended. The tally is only told, and decides nothing. */
  pairs = 0;
  readonly tally: PairTally = { wins: 0, losses: 0, ties: 0 };
  maxPairs: number;
  /** What the guards still need before a winner is promoted. */
  waits: Wait[] = [];
  ending: TestEnding | undefined;
  readonly #hasRun = new Set<GateTask>();
  readonly #falseStarts = new Map<GateTask, number>();
  readonly #faults: ReturnType<typeof faultGuard>;
  readonly #guards: Guard[];
  /** Separate streams, so that history and guards have no say in which tasks the proof draws. */
  readonly #random: { draws: Random; checks: Random };
  #draws: TestStep[] = [];
  /** Pairs for guards. They come before any draw. */
  #checks: TestStep[] = [];
  /** Each task's next scouting trial. It stays the same step when plans change, so that no result is wasted. */
  readonly #scouts = new Map<GateTask, TestStep>();

  constructor({ gateVersion, setup }: VersionedSetup, scouts: boolean) {
    const { policy, tasks } = setup;
    this.setup = setup;
    this.tasks = new Set(tasks);
    this.isVersion3 = gateVersion === 3;
    this.maxPairs = policy.maxPairs;
    this.proof = new PromotionProof(setup, !this.isVersion3);
    this.#faults = faultGuard(policy.maxFaultRate);
    const forCost = costWinGuardsOf(setup, this.proof.pairs, this.tasks).filter(
      ({ name }) => !this.isVersion3 || name === "slide",
    );
    this.#guards = [this.#faults, ...guardsOf(setup, this.proof.pairs), ...forCost];
    const draws = seededRandom(setup.seed);
    this.#random = { draws, checks: seededRandom(Math.floor(draws() * 2 ** 32)) };
    const known = tasks.filter(({ history }) => history.length > 0);
    this.scoutingOrder = scouts ? shuffled(known, this.#random.checks) : undefined;
  }

  /** The pair that comes `ahead` places after the next, unless results change the course. */
  upcoming(ahead: number): TestStep | undefined {
    if (this.ending || this.pairs + ahead >= this.maxPairs) return undefined;
    if (this.#checks.length > 0) return this.#checks[ahead];
    while (this.#draws.length <= ahead) {
      const step = pairOn(this.setup.tasks, this.#random.draws);
      if (this.tasks.has(step.task)) this.#draws.push(step);
    }
    return this.#draws[ahead];
  }

  scoutOn(task: GateTask): TestStep {
    const step = this.#scouts.get(task) ?? stepOn(task, ["candidate"]);
    this.#scouts.set(task, step);
    return step;
  }

  /** Counts the oldest fault of a scouting trial or of the next pair, or else its results. False if it has neither. */
  count(step: TestStep, paused: boolean): boolean {
    const { task, arms, results, voided, askedBy } = step;
    if (this.ending) return false;
    const fault = step.faults.shift();
    if (fault === "unstarted") this.#countFalseStart(task);
    else if (fault) {
      if (!this.isVersion3) step.voided = [...(voided ?? []), fault];
      this.#countFault();
    } else {
      const { candidate, incumbent } = results;
      if (!candidate || arms.some((arm) => !results[arm])) return false;
      this.#faults.attempt(false);
      this.#hasRun.add(task);
      if (incumbent) this.#countPair({ task, candidate, incumbent, voided }, askedBy, paused);
      else this.#scouts.delete(task);
    }
    return true;
  }

  /** The first guard's reason why a saving could not win. */
  vetoSaving(): TestEnding | undefined {
    return firstVeto(this.#guards, (guard) => guard.vetoSaving?.());
  }

  #countFault(): void {
    this.#faults.attempt(true);
    this.ending = firstVeto([this.#faults]);
  }

  #countFalseStart(task: GateTask): void {
    const { length } = this.setup.tasks;
    const starts = (this.#falseStarts.get(task) ?? 0) + 1;
    this.#falseStarts.set(task, starts);
    // A task that has run stays in, so that every pair that the proof counts is drawn from the same tasks.
    if (this.#hasRun.has(task) || length - this.tasks.size >= mostLeftOut(length)) this.#countFault();
    else if (starts >= MOST_FALSE_STARTS) this.#leaveOut(task);
  }

  #leaveOut(task: GateTask): void {
    this.tasks.delete(task);
    this.#draws = this.#draws.filter((step) => step.task !== task);
    this.#checks = this.#checks.filter((step) => step.task !== task);
    const reason = `The critical task ${task.id} always faults before its agent starts, so no candidate can be checked on it.`;
    this.ending = task.critical ? { kind: "vetoed", guard: "faults", reason } : this.#decide(this.#guards);
  }

  #countPair(pair: ScoredPair, askedBy: Guard | undefined, paused: boolean): void {
    (askedBy ? this.#checks : this.#draws).shift();
    this.pairs++;
    addToTally(this.tally, pair);
    this.leads.set(pair.task, (this.leads.get(pair.task) ?? 0) + differenceOf(pair));
    if (!askedBy) this.proof.add(pair, paused);
    const guards = askedBy ? [askedBy] : this.#guards;
    for (const guard of guards) guard.see?.(pair);
    this.ending = this.#decide(guards) ?? (this.pairs >= this.maxPairs ? { kind: "limit" } : undefined);
  }

  /** Asks `informed`, the guards that have news, for a veto. A winner is promoted once no guard waits. */
  #decide(informed: Guard[]): TestEnding | undefined {
    const { ground } = this.proof;
    const applies = (guard: Guard) => !guard.ground || guard.ground === ground;
    const veto = firstVeto(informed.filter(applies));
    if (veto || this.#checks.length > 0) return veto;
    this.waits = ground ? this.#guards.filter(applies).flatMap((guard) => this.#consult(guard) ?? []) : [];
    return ground && this.waits.length === 0 ? { kind: "won", ground } : undefined;
  }

  /** Asks a guard about a winner, and lines up the pairs that it wants. */
  #consult(guard: Guard): Wait | undefined {
    const wait = guard.wait?.();
    if (!wait?.tasks) return wait;
    const tasks = wait.tasks.filter((task) => this.tasks.has(task));
    if (tasks.length === 0) return undefined;
    const pools = wait.onEach
      ? tasks.map((task) => [task])
      : Array.from({ length: Math.min(GUARD_BATCH, wait.pairs) }, () => tasks);
    if (wait.onEach) this.maxPairs += pools.length;
    this.#checks.push(...pools.map((pool) => ({ ...pairOn(pool, this.#random.checks), askedBy: guard })));
    return wait;
  }
}

function firstVeto(guards: readonly Guard[], ask = (guard: Guard) => guard.veto()): TestEnding | undefined {
  for (const guard of guards) {
    const reason = ask(guard);
    if (reason) return { kind: "vetoed", guard: guard.name, reason };
  }
  return undefined;
}

/** Tasks are drawn with replacement: each pair's mean difference is then the gain, whatever came before it. */
const pairOn = (tasks: readonly GateTask[], random: Random): TestStep =>
  stepOn(pick(tasks, random), random() < 0.5 ? ["incumbent", "candidate"] : ["candidate", "incumbent"]);

export const stepOn = (task: GateTask, arms: TestStep["arms"]): TestStep => ({
  task,
  arms,
  issued: 0,
  results: {},
  faults: [],
});

/**
 * How many tasks that never start a verdict can go without: a fifth, or two of a small corpus, but under half.
 * When more than that fail, the cause is likely the machine, and the rest are no longer the corpus.
 */
export const mostLeftOut = (tasks: number): number =>
  Math.min(Math.max(2, Math.floor(tasks / 5)), Math.ceil(tasks / 2) - 1);
