import type { GateTask, GuardName } from "../../domain/verdict.ts";
import type { Pair } from "../pair.ts";
import type { Ground } from "../proof.ts";

/** How often, at most, each kind of guard vetoes a candidate that is free of its harm. */
export const FALSE_ALARMS = 0.02;

/** Looks for one kind of harm. It can delay a promotion or veto it, and nothing else. */
export interface Guard {
  name: GuardName;
  /** Takes each pair on a task drawn at random, and each that this guard asked for. */
  see?(pair: Pair): void;
  /** Why the test must end now. `ground` is set once the candidate has won. */
  veto(ground: Ground | undefined): string | undefined;
  /** Why a saving could not win. It is asked while only a saving keeps the test going. */
  vetoSaving?(): string | undefined;
  /** What the guard must still see before a winner is promoted. */
  wait?(ground: Ground): Wait | undefined;
}

export interface Wait {
  reason: string;
  /** How many more pairs would end the wait if all goes well. */
  pairs: number;
  /** The tasks to draw them from. Without it, the test's own draws go on. */
  tasks?: readonly GateTask[];
  /** Asks for one pair on each of `tasks`. These are outside `maxPairs`, or a large corpus could never be covered. */
  onEach?: boolean;
}
