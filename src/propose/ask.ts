import { isAbsolute } from "node:path";
import { z } from "zod";
import { agentPaths } from "../agents/layout.ts";
import { pinTasks } from "../corpus/pin.ts";
import { isOneTurn } from "../domain/agent.ts";
import type { Arm } from "../domain/arm.ts";
import { digestOf, digestOfJson } from "../domain/digest.ts";
import type { NotebookEntry } from "../domain/generation.ts";
import { targetMatcher } from "../domain/incumbent.ts";
import { diffOf, gistOf, type Overlay } from "../domain/overlay.ts";
import { pathMatcher } from "../domain/targets.ts";
import type { PinnedTask } from "../domain/task.ts";
import { changeSchema, type ScoredTrial } from "../domain/trial.ts";
import { clip, some } from "../domain/words.ts";
import { completeOne } from "../runner/blocks.ts";
import type { TrialServices } from "../runner/services.ts";
import { findingsOf } from "../store/bundles.ts";
import { editsIn, type ProposerAnswer } from "./answer.ts";
import { type Assignment, promptFor } from "./prompt.ts";
import { type ProposalAccount, readProposal } from "./proposal.ts";
import type { VettedOverlay } from "./vet.ts";

export interface EditRequest extends ProposerJob {
  notebook: NotebookEntry[];
  vet(edits: Overlay): Promise<VettedOverlay>;
}

export interface ProposedEdit extends ProposalAccount {
  overlay: Overlay;
  /** The proposer's whole answer, for the reviewer. */
  text: string;
  /** Why it cannot be tried. */
  setback?: string;
  /** The proposer crashed or ran into a cap. */
  unfinished?: true;
}

/** Asks the proposer for one edit, and once more if that breaks a rule. */
export async function askForEdit(services: ProposerServices, request: EditRequest): Promise<ProposedEdit> {
  const { incumbent, notebook, proposer } = request;
  const answer = await runProposer(services, request);
  const { text } = answer;
  const account = { ...readProposal(text), text };
  if ("failure" in answer) return { ...account, unfair: [], overlay: {}, setback: answer.failure, unfinished: true };

  const { overlay, problems: broken } = await request.vet(answer.edits);
  const failed = findingsOf(request.bundle).trials.filter(({ score }) => score < 1);
  // A task leaves the loop on this word alone, so it must be one whose failure the proposer could look into.
  const unfair = account.unfair.filter(
    ({ task }) => !isOneTurn(proposer.agent) && failed.some((one) => one.task === task),
  );
  const edit = { ...account, unfair, overlay };
  const problems = [...answer.problems, ...broken].slice(0, 10);
  if (problems.length === 0) {
    if (Object.keys(overlay).length === 0) {
      const reported = `The proposer made no edit, and reported ${some(unfair.map(({ task }) => task))} as unfair.`;
      return { ...edit, setback: unfair.length > 0 ? reported : NO_CHANGE };
    }
    const gist = gistOf(incumbent.targets, overlay);
    const rejected = notebook.find((entry) => entry.gist === gist && wasRejected(entry));
    if (!rejected) return edit;
    problems.push(`The same edit was rejected in generation ${rejected.generation}.`);
  }
  if (request.repair) return { ...edit, setback: `The overlay is invalid. ${problems.join(" ")}` };

  services.onEvent({ type: "note", text: `Asking the proposer to repair its overlay. ${problems[0]}` });
  const attempt = isOneTurn(proposer.agent) ? text : diffOf(incumbent.targets, answer.edits);
  return askForEdit(services, { ...request, repair: { problems, attempt } });
}

export const NO_CHANGE = "The proposer changed nothing: its overlay is identical to the incumbent.";

export const wasRejected = ({ stands, staged, setback, spare, decision }: NotebookEntry): boolean =>
  stands && !staged && !spare && (setback !== undefined || decision === "keep_incumbent");

export type ProposerServices = Pick<TrialServices, "project" | "host" | "runner" | "blobs" | "onEvent">;

export interface ProposerJob extends Assignment {
  owner: string;
  /** Tells apart the owner's proposals. A later process that uses the same name finds the finished trial. */
  name: string;
  proposer: Arm;
  /** The task whose start state it works in, as `HeldOut.copyOf` gives it. */
  copy?: PinnedTask;
}

/** Runs the proposer as one trial, whose workspace holds the targets. */
export async function runProposer(
  services: ProposerServices,
  job: ProposerJob,
): Promise<ProposerAnswer | { text: string; failure: string }> {
  const { owner, name, proposer, incumbent, bundle } = job;
  const hasTools = !isOneTurn(proposer.agent);
  const copy = hasTools ? job.copy : undefined;
  const task = await proposerTask(services, promptFor(job, hasTools), copy);
  // Without tools, an arm's targets would become its system prompt.
  const arms = [{ ...proposer, targets: hasTools ? incumbent.targets : {} }];
  const evidence = Object.entries(bundle.files).map(([path, text]) => ({
    path,
    text,
    digest: digestOf(text),
    executable: false,
  }));
  const trial = await completeOne(services.runner, { owner, stage: "propose", name, task, arms, evidence });
  const read = async (digest?: string): Promise<string> =>
    digest ? (await services.blobs.get(digest)).toString() : "";
  const text = await read(trial.artifacts.answer);
  const failure = failureOf(trial, await read(trial.artifacts.transcript));
  if (failure) return { text, failure };
  if (!hasTools) return editsIn(text, incumbent.targets);

  const all = z.array(changeSchema).parse(JSON.parse((await read(trial.artifacts.changes)) || "[]"));
  // In a copy it may try anything out. But a rule that it has put where the agent reads must not be dropped unsaid.
  const [isTarget, isRead] = [targetMatcher(incumbent), pathMatcher(agentPaths(services.project.config.agent))];
  const changes = all.filter(({ path }) => !copy || isTarget(path) || (isRead(path) && path.endsWith(".md")));
  if (changes.length === 0 && all.length > 0) {
    const text = `The proposer changed only ${some(all.map(({ path }) => path))}, which \`targets\` does not match.`;
    services.onEvent({ type: "note", text });
  }
  const usable = changes.filter((change) => change.status === "deleted" || change.text !== undefined);
  const edits = Object.fromEntries(
    usable.map((change) => [change.path, change.status === "deleted" ? null : (change.text ?? "")]),
  );
  const problems = changes
    .filter((change) => !usable.includes(change))
    .map(({ path, kind }) => `${path} is not a regular text file within the size limit (${kind}).`);
  return { text, edits, problems };
}

/** Its workspace is the start state of `copy`. Without one it holds the targets alone, and nothing is set up in it. */
export async function proposerTask(
  { project, host }: Pick<TrialServices, "project" | "host">,
  prompt: string,
  copy?: PinnedTask,
): Promise<PinnedTask> {
  const { setup: _setup, mounts, ...environment } = project.config.environment;
  const [task] = (await pinTasks(
    [
      {
        ...{ id: "proposal", file: project.configFile, prompt, split: "train", caps: project.config.caps },
        ...{ tags: [], checks: [], outputs: copy ? project.config.targets : [], workspace: [], hidden: [] },
        ...{ critical: false, expensive: false, feedback: false },
        environment: { ...environment, mounts: mounts?.filter(({ to }) => isAbsolute(to)) },
      },
    ],
    host,
  )) as [PinnedTask];
  if (!copy) return task;
  const { commit, workspace, hidden } = copy;
  // With the same dependencies, the start state that the task's trials built is found in the cache.
  const bindings = { ...task.bindings, start: copy.bindings.start, dependencies: copy.bindings.dependencies };
  return {
    ...task,
    commit,
    workspace,
    hidden,
    environment: copy.environment,
    bindings,
    digest: digestOfJson(bindings),
  };
}

function failureOf(
  { outcome: { cap, exitCode, ungraded, checks } }: ScoredTrial,
  transcript: string,
): string | undefined {
  if (cap) return `The proposer ran into its cap on ${cap}.`;
  if (ungraded) return `The proposer's work could not be read. ${checks[0]?.feedback}`;
  if (!exitCode) return undefined;
  const last: { text?: string } = JSON.parse(transcript.trim().split("\n").at(-1) || "{}");
  return `The proposer exited with ${exitCode}. ${clip(last.text ?? "", 400)}`.trim();
}
