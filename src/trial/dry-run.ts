import { skillCuts } from "../agents/layout.ts";
import { type AgentRun, agentRunner } from "../agents/run.ts";
import { modelsOf } from "../agents/version.ts";
import type { Arm } from "../domain/arm.ts";
import type { SpendLimiter } from "../domain/budget.ts";
import { withoutAccess } from "../domain/model.ts";
import type { Targets } from "../domain/targets.ts";
import type { PinnedTask } from "../domain/task.ts";
import { type Gateway, openGateway } from "../gateway/gateway.ts";
import { temporaryFolder } from "../store/scratch.ts";
import { Rehearser } from "./rehearse.ts";
import type { SandboxedProject } from "./sandboxed.ts";

export interface DryRun {
  task: PinnedTask;
  arm: Arm;
  /** Text to look for in the request, whether or not the arm has it. */
  watched?: Targets;
  /** Shows it an empty /evidence. */
  asProposer?: boolean;
}

export const DRY_RUN_SECONDS = 120;
/** The gateway is told of no provider and no key, so it could not reach one even if it tried. */
const NOWHERE = "http://nowhere.invalid";
const NO_BUDGET: SpendLimiter = { hold: async () => undefined };

/**
 * Runs an arm as a trial would, up to its first request. The gateway reads that request and, with nothing to pay for it,
 * sends it nowhere. So this needs no key, and `exposure` is missing only if the agent asked no model.
 */
export async function dryRun(sandboxed: SandboxedProject, request: DryRun, signal: AbortSignal): Promise<AgentRun> {
  const { task, arm, watched = {}, asProposer } = request;
  const { project, host, sandbox } = sandboxed;
  const { prices } = project.config;
  const real = await openGateway({ host: { ...host, env: {} }, prices, limiter: NO_BUDGET });
  const models = modelsOf(arm.agent).map((model) => ({ ...withoutAccess(model), baseUrl: NOWHERE }));
  const gateway: Gateway = {
    ...real,
    open: (terms) => real.open({ ...terms, models, targets: watched, allowHosts: [] }),
  };
  const rehearser = new Rehearser(sandboxed);
  try {
    const evidence = asProposer ? await temporaryFolder(host.scratchDir, "evidence") : undefined;
    const { prompt, environment } = task;
    const asked = { trial: "dry-run", arm, prompt, environment, caps: { seconds: DRY_RUN_SECONDS }, evidence };
    const runAgent = agentRunner({ host, sandbox, gateway });
    const run = await rehearser.withStart(task, arm, signal, ({ slot }) =>
      slot.lend((workspace) => runAgent({ ...asked, workspace }, signal)),
    );
    signal.throwIfAborted();
    // Skills load after the first request, so their cuts are worked out.
    return { ...run, cutAt: { ...skillCuts(arm.agent, arm.targets), ...run.cutAt } };
  } finally {
    await Promise.all([rehearser.close(), gateway.close()]);
  }
}
