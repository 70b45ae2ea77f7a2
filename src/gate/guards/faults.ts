import { counted, percent } from "../words.ts";
import { FALSE_ALARMS, type Guard } from "./guard.ts";

export interface FaultGuard extends Guard {
  attempt(faulted: boolean): void;
}

/** Stops a test in which faults void more than the share `limit` of attempts. */
export function faultGuard(limit: number): FaultGuard {
  // Wald's likelihood ratio, of twice the limit or halfway to 1 against the limit itself.
  const feared = Math.min(2 * limit, (1 + limit) / 2);
  let [attempts, faults, logRatio] = [0, 0, 0];
  return {
    name: "faults",
    attempt(faulted) {
      attempts++;
      faults += Number(faulted);
      logRatio += Math.log(faulted ? feared / limit : (1 - feared) / (1 - limit));
    },
    veto() {
      if (logRatio < -Math.log(FALSE_ALARMS)) return undefined;
      return (
        `Faults voided ${faults} of ${counted(attempts, "attempt")}, past the limit of ${percent(limit)} ` +
        "(gate.maxFaultRate), so the results that are left cannot be trusted."
      );
    },
  };
}
