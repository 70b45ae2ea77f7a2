import { callsModel } from "../agents/version.ts";
import { inspectCorpus } from "../corpus/inspect.ts";
import { UserError } from "../domain/errors.ts";
import type { Overlay } from "../domain/overlay.ts";
import type { OnEvent } from "../domain/progress.ts";
import { laidTargets } from "../domain/skill-scope.ts";
import { skillOf } from "../domain/targets.ts";
import type { PinnedTask } from "../domain/task.ts";
import { explained } from "../trial/run.ts";
import type { SandboxedProject } from "../trial/sandboxed.ts";
import {
  type Checkup,
  checkAgent,
  checkBareRequest,
  checkFindings,
  checkProposer,
  checkReach,
  checkTargets,
  firstRequestOf,
  isProblem,
  isUpFront,
} from "./checkups.ts";
import type { RunInputs } from "./context.ts";
import { unloadedText } from "./unloaded-text.ts";

interface PreflightOptions {
  proposes: boolean;
  /** The first candidate is hand-written. */
  handwritten: boolean;
  /** Its changes, unless it has been judged already. */
  overlay?: Overlay;
  signal?: AbortSignal;
}

/** The free checks that opening the services has not made. It stops a run only if no trial of it could say anything. */
export async function preflight(
  services: SandboxedProject & { onEvent: OnEvent },
  { tree: whole, train, holdout }: Pick<RunInputs, "tree" | "train" | "holdout">,
  { proposes, handwritten, overlay, signal = new AbortController().signal }: PreflightOptions,
): Promise<void> {
  const { agent, proposer, repo } = services.project.config;
  const targets = laidTargets(whole.targets, services.project.only);
  const tree = { ...whole, targets };
  const say = (text: string): void => services.onEvent({ type: "note", text });
  const tryAgent = async (task: PinnedTask): Promise<Checkup[]> => {
    const { arm, run } = await firstRequestOf(services, targets, task, signal);
    const reach = checkReach(tree, run.exposure, run.cutAt);
    // An agent may yet open any other file, and a hand-written candidate may be the fix.
    const isFinal = !handwritten && Object.keys(targets).every((path) => isUpFront(path) || skillOf(path));
    return [checkAgent(arm, run), isFinal ? reach : asWarning(reach)];
  };

  // A `command` that calls no model would do the whole task, so none is tried.
  const task = callsModel(agent) && (train[0] ?? holdout[0]);
  const [unloaded] =
    task && overlay ? await unloadedText(services, task, { targets: whole.targets, overlay }, signal) : [];
  if (unloaded)
    throw new UserError({ code: "preflight", message: unloaded, hint: "Correct the overlay. Nothing was spent." });
  const tries = await Promise.allSettled([
    asWarning(checkTargets(tree, repo)),
    asWarning(checkFindings(inspectCorpus([...train, ...holdout]))),
    task ? tryAgent(task) : [],
    // A copy is in both arms alike: it hides what a candidate takes out, and no more.
    task && Object.keys(targets).length > 0 ? checkBareRequest(services, targets, task, signal).then(asWarning) : [],
    proposes && proposer && callsModel(proposer) ? checkProposer(services, targets, signal) : [],
  ]);
  signal.throwIfAborted();
  const problems = tries.flatMap((each) => (each.status === "fulfilled" ? each.value : [])).filter(isProblem);
  for (const { status, message, fix } of problems) {
    const hint = `${fix} Nothing was spent. \`evolve doctor\` checks the whole setup.`;
    if (status === "fail") throw new UserError({ code: "preflight", message, hint });
    say(`Note: ${message} ${fix}`);
  }
  // One task that cannot start says nothing of the others, and its trials are faults that cost nothing.
  const unmade = tries.find((each) => each.status === "rejected");
  if (unmade) say(`One check of the setup could not run. ${explained(unmade.reason)}`);
}

const asWarning = (checkup: Checkup): Checkup => (isProblem(checkup) ? { ...checkup, status: "warn" } : checkup);
