// evolve's loop under its default settings, for any simulated project.

import { configSchema } from "../src/domain/config.ts";
import { policySchema } from "../src/domain/policy.ts";
import { runNights } from "../src/forecast/nights.ts";

const { trainTasks } = configSchema.shape.evidence.parse(undefined);
export const DEFAULTS = { policy: policySchema.parse({}), trainTasks };

export default (lab) => runNights(lab, DEFAULTS);
