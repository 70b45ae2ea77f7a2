import { Bet } from "../bet.ts";
import { costsOf } from "../pair.ts";
import { percent } from "../words.ts";
import { FALSE_ALARMS, type Guard } from "./guard.ts";

/** Stops a candidate whose cost rises by more than the share `limit`. Pairs with an unknown cost are left out. */
export function costRiseGuard(limit: number): Guard {
  const dearer = new Bet(FALSE_ALARMS, 0.3);
  const total = { pairs: 0, candidate: 0, incumbent: 0, squares: 0 };
  const over = () => total.candidate > (1 + limit) * total.incumbent * (1 + 1e-9);
  const rise = () => {
    const by = total.incumbent > 0 ? `by ${percent(total.candidate / total.incumbent - 1)}` : "from nothing";
    return `${by}, past the limit of ${percent(limit)} (gate.maxCostRise)`;
  };
  return {
    name: "cost_rise",
    see(pair) {
      const costs = costsOf(pair);
      if (!costs) return;
      const [candidate, incumbent] = costs;
      const excess = candidate - (1 + limit) * incumbent;
      const usual = Math.sqrt(total.squares / total.pairs);
      if (usual > 0) dearer.add(Math.max(-1, Math.min(1, excess / usual)));
      total.pairs++;
      total.candidate += candidate;
      total.incumbent += incumbent;
      total.squares += excess ** 2;
    },
    veto: () => (dearer.won && over() ? `The candidate's mean cost rises ${rise()}.` : undefined),
    wait: () => (over() ? { reason: `So far its mean cost rises ${rise()}.`, pairs: 10 } : undefined),
  };
}
