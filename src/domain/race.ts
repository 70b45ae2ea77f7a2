import { z } from "zod";
import type { AgentSpec } from "./agent.ts";

export const MOST_CANDIDATES = 16;

const whole = z.int().positive();

export const raceSchema = z.strictObject({
  candidates: whole
    .max(MOST_CANDIDATES)
    .optional()
    .describe("Proposals in a round, raced on train tasks. Default: 1, or 3 to 6 from a proposer without tools."),
  tasks: whole.default(4).describe("The most train tasks that each runs, from those that it claims to fix."),
  rounds: whole
    .max(16)
    .optional()
    .describe(
      "Rounds of proposals that build a generation's candidate. Default: 1, or 4 for a proposer without tools.",
    ),
});

export interface RacePlan {
  /** A round has one proposal for each cause of failure, within these bounds. */
  candidates: { fewest: number; most: number };
  tasks: number;
  rounds: number;
}

/** A proposal without tools is one cheap call that often misses, so by default it gets many tries. */
export function racePlanOf(config: {
  race: z.infer<typeof raceSchema>;
  agent: AgentSpec;
  proposer?: AgentSpec;
}): RacePlan {
  const usual = isOneTurn(config.proposer ?? config.agent)
    ? { fewest: 3, most: 6, rounds: 4 }
    : { fewest: 1, most: 1, rounds: 1 };
  const { candidates, tasks, rounds = usual.rounds } = config.race;
  return { candidates: { fewest: candidates ?? usual.fewest, most: candidates ?? usual.most }, tasks, rounds };
}

export const isOneTurn = ({ tools }: AgentSpec): boolean => tools === false;
