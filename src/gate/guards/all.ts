import type { GateSetup, GateTask } from "../../domain/verdict.ts";
import type { Pair } from "../pair.ts";
import { costRiseGuard } from "./cost-rise.ts";
import { fewPassesGuard } from "./few-passes.ts";
import type { Guard } from "./guard.ts";
import { houseRuleGuard } from "./house-rules.ts";
import { loneTaskGuard } from "./lone-task.ts";
import { regressionGuards } from "./regression.ts";
import { slideGuard } from "./slide.ts";
import { unevenCostGuard } from "./uneven-cost.ts";
import { unusedGuard } from "./unused.ts";

/** The guards that look at results. `pairs` is the growing list of pairs on tasks drawn at random. */
export function guardsOf({ tasks, policy, changed, chain }: GateSetup, pairs: readonly Pair[]): Guard[] {
  return [
    ...regressionGuards(tasks),
    unusedGuard(changed),
    ...(policy.costMetric === "none" ? [] : [costRiseGuard(policy.maxCostRise)]),
    loneTaskGuard(tasks.length, pairs),
    slideGuard(chain, policy.maxSlide, pairs),
  ];
}

/** The guards that a cost win must pass besides. `tasks` are those that have not been left out. */
export function savingGuardsOf({ policy }: GateSetup, pairs: readonly Pair[], tasks: ReadonlySet<GateTask>): Guard[] {
  return [houseRuleGuard(), fewPassesGuard(policy.margin, pairs), unevenCostGuard(tasks)];
}
