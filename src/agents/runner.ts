import type { Arm } from "../domain/arm.ts";
import type { Caps } from "../domain/budget.ts";
import type { Environment } from "../domain/environment.ts";
import type { TranscriptEvent } from "../domain/transcript.ts";
import type { SessionReport } from "../gateway/account.ts";

/** Runs an arm's agent, all its steps, in a sandbox and through one gateway session. */
export type RunAgent = (request: AgentRequest, signal: AbortSignal) => Promise<AgentRun>;

export interface AgentRequest {
  trial: string;
  arm: Arm;
  prompt: string;
  /** A folder on this machine, with the targets already laid in. */
  workspace: string;
  environment: Environment;
  caps: Caps;
  /** A folder on this machine, to show read-only at /evidence. */
  evidence?: string;
  /** Called before each step's program runs. */
  onStart?(): void;
}

/** Bounded in size however much the agent printed. After an abort it holds what happened until then. */
export interface AgentRun extends SessionReport {
  transcript: TranscriptEvent[];
  answer: string;
  exitCode?: number;
  /** The limit of its sandbox that ended it, in words. */
  exceeded?: string;
  /** With the fault of a later step that could not start: if the agent changed one of these, it has failed instead. */
  settings?: string[];
  /** Bytes that tools gave back or, for a `command`, that it printed. */
  outputBytes: number;
}
