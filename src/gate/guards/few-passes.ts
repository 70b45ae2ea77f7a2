import type { GateResult } from "../../domain/verdict.ts";
import type { Pair } from "../pair.ts";
import { counted } from "../words.ts";
import type { Guard } from "./guard.ts";

/** An incumbent that passes 1 trial in 5 goes this many pairs without a pass 1% of the time. */
const ENOUGH_PAIRS = 20;

/** Stops a cost win unless each arm passes more than the share `margin`. Below that, giving up is within the margin. */
export function fewPassesGuard(margin: number, pairs: readonly Pair[]): Guard {
  const passes = (arm: "candidate" | "incumbent") => pairs.filter((pair) => hasPassed(pair[arm])).length;
  const reason = () =>
    `In ${counted(pairs.length, "pair")} the incumbent passed ${passes("incumbent")} and the candidate ` +
    `${passes("candidate")}. That is too few for a saving to count, since doing nothing would be cheaper still.`;
  return {
    name: "few_passes",
    veto: (ground) =>
      ground === "cost" && Math.min(passes("incumbent"), passes("candidate")) <= margin * pairs.length
        ? reason()
        : undefined,
    vetoSaving: () =>
      pairs.length >= ENOUGH_PAIRS && !pairs.some(({ incumbent }) => hasPassed(incumbent)) ? reason() : undefined,
  };
}

const hasPassed = ({ passed, score }: GateResult): boolean => passed ?? score > 0.5;
