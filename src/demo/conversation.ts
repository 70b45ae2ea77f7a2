/** What the simulated model has been told so far. */
export interface Conversation {
  system: string;
  prompt: string;
  /** What its tool calls gave back, in order. */
  results: string[];
}

export type Move = { text: string } | { tool: string; input: Record<string, string> };
