import type { Cap, Caps } from "../domain/budget.ts";
import type { Model, Usage } from "../domain/model.ts";
import type { Targets } from "../domain/targets.ts";
import type { Fault, TrialResult } from "../domain/trial.ts";

/** A sandbox's one way out. It holds the keys, meters usage, and enforces the model, the caps and the budget. */
export interface Gateway {
  open(terms: SessionTerms): Promise<Session>;
  close(): Promise<void>;
}

export interface SessionTerms {
  trial: string;
  /** The only models that it may call. */
  models: Model[];
  caps: Caps;
  /** Text to look for in requests. */
  targets: Targets;
  allowHosts: string[];
}

/** One trial's use of the gateway. Its clock runs from `open`, and stands still while the provider makes it wait. */
export interface Session {
  /** A unix socket, alone in its folder. */
  socket: string;
  /** Aborts when the session is over: a cap (time included), the budget or a fault. Its reason is the `Ending`. */
  ended: AbortSignal;
  /** Waits until all requests are settled. */
  close(): Promise<SessionReport>;
}

export interface SessionReport {
  usage: Usage;
  seconds: number;
  ending?: Ending;
  /** The provider refused the text of the last request. */
  refused?: true;
  exposure: TrialResult["exposure"];
}

export type Ending = { kind: "cap"; cap: Cap } | { kind: "budget" } | ({ kind: "fault" } & Fault);
