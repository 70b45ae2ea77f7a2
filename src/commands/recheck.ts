import { describeGain, plural } from "../domain/words.ts";
import type { Recheck } from "../loop/recheck.ts";

export { recheck } from "../loop/recheck.ts";

const FINDINGS = {
  holds: "still wins against what it replaced.",
  regressed: "now does worse than what it replaced. Revert it with:\n\n  evolve rollback\n",
  unconfirmed: "was not shown to beat what it replaced, nor to do worse. `evolve rollback` reverts it.",
};

/** It names no task, so it can go to a webhook or a public log. */
export function describeRecheck({ finding, closed, generations, split, tasks, verdicts, simulated }: Recheck): string {
  const gain = verdicts[0]?.gain;
  const trials = verdicts.reduce((sum, verdict) => sum + verdict.trials, 0);
  return [
    `The change of generation ${generations.join(" and ")} ${FINDINGS[finding]}`,
    `${gain ? `Its gain is ${describeGain(gain)}, from` : "That took"} ${plural(trials, "trial")} on ${plural(tasks, `${split === "sealed" ? "sealed" : "held-out"} task`)}.`,
    ...(closed ? [] : ["The budget ran out first. The next recheck carries on."]),
    ...(simulated ? ["The model was simulated."] : []),
  ].join("\n");
}
