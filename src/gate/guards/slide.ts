import { probit, sum } from "simple-statistics";
import type { ChainLink } from "../../domain/verdict.ts";
import { gainOf, type Pair } from "../pair.ts";
import { counted, points } from "../words.ts";
import { FALSE_ALARMS, type Guard } from "./guard.ts";

/** Stops a cost win once it and those before it have lost more than `limit` in all, and more than noise explains. */
export function slideGuard(chain: readonly ChainLink[], limit: number, pairs: readonly Pair[]): Guard {
  return {
    name: "slide",
    veto(ground) {
      if (ground !== "cost") return undefined;
      const links = [...chain, gainOf(pairs)];
      const total = sum(links.map(({ gain }) => gain));
      const noise = probit(1 - FALSE_ALARMS) * Math.hypot(...links.map(({ error }) => error));
      if (total >= -Math.max(limit, noise)) return undefined;
      return (
        `Quality has slid by ${points(total)} over ${counted(links.length, "promotion")}, counting this one. ` +
        `The limit is ${points(-limit)} (gate.maxSlide).`
      );
    },
  };
}
