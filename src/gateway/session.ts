import type { SessionReport, SessionTerms } from "./account.ts";

/** A sandbox's one way out. It holds the keys, meters usage, and enforces the model, the caps and the budget. */
export interface Gateway {
  open(terms: SessionTerms): Promise<Session>;
  close(): Promise<void>;
}

/** One trial's use of the gateway. Its clock runs from `open`, and stops while the provider makes it wait. */
export interface Session {
  /** A unix socket, alone in its folder. */
  socket: string;
  /** Aborts when the session is over: a cap (time included), the budget or a fault. Its reason is the `SessionEnding`. */
  ended: AbortSignal;
  /** Waits until all requests are settled. */
  close(): Promise<SessionReport>;
}
