import { checkAgent, checkProposer } from "../../loop/checkups/agent.ts";
import { type Checkup, checkTargets, ok, warn } from "../../loop/checkups/checkup.ts";
import { checkReach } from "../../loop/checkups/reach.ts";
import { checkBudget, checkKeys, checkPrices } from "./access.ts";
import { checkTasks } from "./corpus.ts";
import { checkLive } from "./live.ts";
import { checkNoSkillArm } from "./no-skill.ts";
import { needs, type Patient } from "./patient.ts";
import { checkTools } from "./tools.ts";

/** In the order in which they are made and shown. One that throws has failed. */
export const CHECKS = {
  async sandbox({ sandboxed, project, options }) {
    const described = await (await sandboxed()).sandbox.describe(project.config.environment);
    if (!options.unsafeNoSandbox) return ok(`Programs run in it: ${described}.`);
    return warn("There is none, so agents can read the answers and your files.", "Leave out --unsafe-no-sandbox.");
  },
  async agent({ firstRequest }) {
    const { arm, run } = await firstRequest();
    return checkAgent(arm, run);
  },
  proposer: async ({ workingSite, targets, options }) =>
    checkProposer(await workingSite(), await targets(), options.signal),
  key: checkKeys,
  price: checkPrices,
  budget: checkBudget,
  targets: async ({ tree, project }) => checkTargets(await tree(), project.config.repo),
  async reach({ tree, firstRequest }) {
    const { run } = await needs(firstRequest(), "an agent that runs in the sandbox");
    return checkReach(await needs(tree(), "targets that can be read"), run.exposure);
  },
  "no-skill": checkNoSkillArm,
  tools: checkTools,
  corpus: checkTasks,
  live: checkLive,
} satisfies Record<string, (patient: Patient) => Promise<Checkup>>;

export type CheckName = keyof typeof CHECKS;
