import { counted } from "../words.ts";
import { FALSE_ALARMS, type Guard } from "./guard.ts";

/** A file that this share of trials use is not to be taken for unused. */
const RARE_USE = 0.15;

/** Stops a candidate with a changed file that never reaches the model. Trials that cannot tell are left out. */
export function unusedGuard(changed: readonly string[]): Guard {
  const unused = new Set(changed);
  const enough = Math.ceil(Math.log(FALSE_ALARMS / changed.length) / Math.log(1 - RARE_USE));
  let trials = 0;
  const finding = () => `None of ${counted(trials, "trial")} of the candidate used ${[...unused].join(" or ")}`;
  return {
    name: "unused",
    see({ candidate: { used } }) {
      if (!used) return;
      trials++;
      for (const path of used) unused.delete(path);
    },
    veto: () => (unused.size > 0 && trials >= enough ? `${finding()}, so that change is untested.` : undefined),
    wait: () => (unused.size > 0 && trials > 0 ? { reason: `${finding()} yet.`, pairs: enough - trials } : undefined),
  };
}
