import { callsModel } from "../agents/version.ts";
import { inspectCorpus } from "../corpus/inspect.ts";
import { UserError } from "../domain/errors.ts";
import { skillOf } from "../domain/targets.ts";
import type { PinnedTask } from "../domain/task.ts";
import type { TrialServices } from "../runner/services.ts";
import { dryRun } from "../trial/dry-run.ts";
import { explained } from "../trial/run.ts";
import { checkAgent, checkProposer } from "./checkups/agent.ts";
import { type Checkup, checkTargets, corpusProblem, isProblem } from "./checkups/checkup.ts";
import { checkBareRequest, checkReach, isUpFront, watchedFor } from "./checkups/reach.ts";
import type { RunInputs } from "./context.ts";

interface Intent {
  proposes: boolean;
  /** The first candidate is hand-written. */
  handwritten: boolean;
  signal?: AbortSignal;
}

/** The free checks that opening the services has not made. It stops a run only if no trial of it could say anything. */
export async function preflight(services: TrialServices, ground: RunInputs, intent: Intent): Promise<void> {
  const { agent, proposer, repo } = services.project.config;
  const { tree, train, holdout } = ground;
  const { signal = new AbortController().signal } = intent;
  note(services, checkTargets(tree, repo));
  note(services, corpusProblem(inspectCorpus([...train, ...holdout])));

  // A `command` that calls no model would do the whole task, so none is tried.
  const task = train[0] ?? holdout[0];
  const tries = await Promise.allSettled([
    task && callsModel(agent) && tryAgent(services, ground, task, intent, signal),
    task && callsModel(agent) && tryWithoutTargets(services, ground, task, signal),
    intent.proposes &&
      proposer &&
      callsModel(proposer) &&
      checkProposer(services, tree.targets, signal).then((checkup) => insist(services, checkup)),
  ]);
  signal.throwIfAborted();
  const errors: unknown[] = tries.flatMap((each) => (each.status === "rejected" ? [each.reason] : []));
  const stop = errors.find((error) => error instanceof Worthless);
  if (stop) throw stop;
  // One task that cannot start says nothing of the others, and its trials are faults that cost nothing.
  if (errors.length > 0)
    services.onEvent({ type: "note", text: `A free check could not be made. ${explained(errors[0])}` });
}

async function tryAgent(
  services: TrialServices,
  { tree }: RunInputs,
  task: PinnedTask,
  intent: Intent,
  signal: AbortSignal,
) {
  const arm = await services.armOf("incumbent", tree.targets);
  const run = await dryRun(services, { task, arm, watched: watchedFor(tree.targets) }, signal);
  insist(services, checkAgent(arm, run));
  // An agent may yet open any other file, and a hand-written candidate may be the very cure.
  const isFinal = !intent.handwritten && Object.keys(tree.targets).every((path) => isUpFront(path) || skillOf(path));
  (isFinal ? insist : note)(services, checkReach(tree, run.exposure));
}

/** A copy is in both arms alike: it hides what a candidate takes out, and no more. */
async function tryWithoutTargets(services: TrialServices, { tree }: RunInputs, task: PinnedTask, signal: AbortSignal) {
  if (Object.keys(tree.targets).length === 0) return;
  const run = await dryRun(services, { task, arm: await services.armOf("none", {}), watched: tree.targets }, signal);
  note(services, checkBareRequest(tree.targets, run.exposure));
}

class Worthless extends UserError {}

function insist(services: TrialServices, checkup: Checkup): void {
  if (checkup.status === "fail") {
    const hint = `${checkup.fix} Nothing was spent. \`evolve doctor\` makes every check.`;
    throw new Worthless({ code: "preflight", message: checkup.message, hint });
  }
  note(services, checkup);
}

function note({ onEvent }: TrialServices, checkup: Checkup | undefined): void {
  if (checkup && isProblem(checkup)) onEvent({ type: "note", text: `Note: ${checkup.message} ${checkup.fix}` });
}
