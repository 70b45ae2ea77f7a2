import { isAbsolute } from "node:path";
import { z } from "zod";
import { ADAPTERS } from "../agents/adapters.ts";
import { pinTasks } from "../corpus/pin.ts";
import type { Arm } from "../domain/arm.ts";
import { type Bundle, findingsOf } from "../domain/bundle.ts";
import { digestOf } from "../domain/digest.ts";
import type { Incumbent } from "../domain/incumbent.ts";
import type { Overlay } from "../domain/overlay.ts";
import { isOneTurn } from "../domain/race.ts";
import type { PinnedTask } from "../domain/task.ts";
import { changeSchema, type ScoredTrial } from "../domain/trial.ts";
import { clip } from "../domain/words.ts";
import { completeOne } from "../runner/blocks.ts";
import type { TrialServices } from "../runner/services.ts";
import { editsIn, targetFor } from "./one-turn/edits.ts";
import { oneTurnPrompt } from "./one-turn/prompt.ts";
import { type Assignment, promptFor } from "./prompt.ts";

export interface Question {
  uid: string;
  proposer: Arm;
  incumbent: Incumbent;
  bundle: Bundle;
}

export interface Answer {
  text: string;
  edits: Overlay;
  /** Edits that are not to a regular text file. */
  problems: string[];
  /** Why the proposer did not finish. */
  failure?: string;
}

/** Runs the proposer as one trial, or finds that trial if an earlier process finished it. One answer a candidate. */
export const askProposer = (services: TrialServices, question: Question, assignment: Assignment): Promise<Answer[]> =>
  (isOneTurn(question.proposer.agent) ? askInOneTurn : askWithTools)(services, question, assignment);

async function askWithTools(services: TrialServices, question: Question, assignment: Assignment): Promise<Answer[]> {
  const prompt = promptFor(question.incumbent.globs, assignment);
  const { text, changes, failure } = await runProposer(services, question, assignment, prompt);
  if (failure) return [{ text, edits: {}, problems: [], failure }];

  const usable = changes.filter((change) => change.status === "deleted" || change.text !== undefined);
  const edits = Object.fromEntries(
    usable.map((change) => [change.path, change.status === "deleted" ? null : (change.text ?? "")]),
  );
  const problems = changes
    .filter((change) => !usable.includes(change))
    .map(({ path, kind }) => `${path} is not a regular text file within the size limit (${kind}).`);
  return [{ text, edits, problems }];
}

async function askInOneTurn(services: TrialServices, question: Question, assignment: Assignment): Promise<Answer[]> {
  const { targets } = question.incumbent;
  const findings = findingsOf(question.bundle);
  const read = ADAPTERS[services.project.config.agent.kind].instructionFiles;
  const path = targetFor(targets, read, findings, assignment.focus) ?? read[0] ?? "AGENTS.md";
  const before = targets[path] ?? "";
  // The targets are not instructions to the proposer.
  const bare = { ...question, proposer: { ...question.proposer, targets: {} } };
  const { text, failure } = await runProposer(services, bare, assignment, oneTurnPrompt(before, findings, assignment));
  if (failure) return [{ text, edits: {}, problems: [], failure }];

  const edits = editsIn(text, before, findings, assignment.focus);
  if (edits.length === 0) return [{ text, edits: {}, problems: ["The answer holds no edit to a target."] }];
  return edits.map((edit) => ({ text: edit.idea, edits: { [path]: edit.text }, problems: [] }));
}

async function runProposer(
  services: TrialServices,
  { uid, proposer, bundle }: Question,
  { index }: Assignment,
  prompt: string,
) {
  const evidence = Object.entries(bundle.files).map(([path, text]) => ({
    path,
    text,
    digest: digestOf(text),
    executable: false,
  }));
  const task = await proposerTask(services, prompt);
  const block = { owner: uid, stage: "propose", name: `propose-${index}`, task, arms: [proposer], evidence };
  const trial = await completeOne(services.runner, block);
  const read = async (digest?: string): Promise<string> =>
    digest ? (await services.blobs.get(digest)).toString() : "";
  return {
    text: await read(trial.artifacts.answer),
    changes: z.array(changeSchema).parse(JSON.parse((await read(trial.artifacts.changes)) || "[]")),
    failure: failureOf(trial, await read(trial.artifacts.transcript)),
  };
}

/** The workspace holds the targets alone, so nothing is set up or mounted in it. */
export async function proposerTask(
  { project, host }: Pick<TrialServices, "project" | "host">,
  prompt: string,
): Promise<PinnedTask> {
  const { setup: _setup, mounts, ...environment } = project.config.environment;
  const [task] = await pinTasks(
    [
      {
        ...{ id: "proposal", file: project.configFile, prompt, split: "train", caps: project.config.caps },
        ...{ tags: [], checks: [], outputs: [], workspace: [], hidden: [] },
        ...{ critical: false, expensive: false, feedback: false },
        environment: { ...environment, mounts: mounts?.filter(({ to }) => isAbsolute(to)) },
      },
    ],
    host,
  );
  return task as PinnedTask;
}

/** Whether a generation's reason is one that `failureOf` gives. */
export const isProposerFailure = (reason: string): boolean => /^The proposer (?:ran into|exited with) /.test(reason);

function failureOf({ outcome: { cap, exitCode } }: ScoredTrial, transcript: string): string | undefined {
  if (cap) return `The proposer ran into its cap on ${cap}.`;
  if (!exitCode) return undefined;
  const last: { text?: string } = JSON.parse(transcript.trim().split("\n").at(-1) || "{}");
  return `The proposer exited with ${exitCode}. ${clip(last.text ?? "", 400)}`.trim();
}
