import { isAbsolute } from "node:path";
import { z } from "zod";
import { pinTasks } from "../corpus/pin.ts";
import type { Arm } from "../domain/arm.ts";
import { type Bundle, findingsOf } from "../domain/bundle.ts";
import { digestOf } from "../domain/digest.ts";
import type { Incumbent } from "../domain/incumbent.ts";
import type { Overlay } from "../domain/overlay.ts";
import type { PinnedTask } from "../domain/task.ts";
import { changeSchema, type ScoredTrial } from "../domain/trial.ts";
import { clip } from "../domain/words.ts";
import type { Rig } from "../trial/rig.ts";
import { oneTurnEdits, oneTurnPrompt } from "./one-turn.ts";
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
export async function askProposer(rig: Rig, question: Question, assignment: Assignment): Promise<Answer[]> {
  const { uid, proposer, incumbent, bundle } = question;
  const oneTurn = proposer.agent.tools === false;
  const prompt = oneTurn
    ? oneTurnPrompt(incumbent.targets, findingsOf(bundle), assignment)
    : promptFor(incumbent.globs, assignment);
  const task = await proposerTask(rig, prompt);
  const evidence = Object.entries(bundle.files).map(([path, text]) => ({
    path,
    text,
    digest: digestOf(text),
    executable: false,
  }));
  const arm = oneTurn ? { ...proposer, targets: {} } : proposer;
  const job = rig.jobOf(`${uid}-propose-${assignment.index}`, task, arm);
  const trial = await rig.supervisor.complete({ ...job, evidence });

  const read = async (digest?: string): Promise<string> => (digest ? (await rig.blobs.get(digest)).toString() : "");
  const text = await read(trial.artifacts.answer);
  const failure = failureOf(trial, await read(trial.artifacts.transcript));
  if (failure) return [{ text, edits: {}, problems: [], failure }];
  if (oneTurn) {
    const answers = oneTurnEdits(incumbent.targets, text).map((answer) => ({ ...answer, problems: [] }));
    return answers.length > 0 ? answers : [{ text, edits: {}, problems: ["The answer holds no edit to a target."] }];
  }

  const changes = z.array(changeSchema).parse(JSON.parse((await read(trial.artifacts.changes)) || "[]"));
  const usable = changes.filter((change) => change.status === "deleted" || change.text !== undefined);
  const answer = {
    text,
    edits: Object.fromEntries(
      usable.map((change) => [change.path, change.status === "deleted" ? null : (change.text ?? "")]),
    ),
    problems: changes
      .filter((change) => !usable.includes(change))
      .map(({ path, kind }) => `${path} is not a regular text file within the size limit (${kind}).`),
  };
  return [answer];
}

/** The workspace holds the targets alone, so nothing is set up or mounted in it. */
export async function proposerTask(
  { project, host }: Pick<Rig, "project" | "host">,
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

function failureOf({ outcome: { cap, exitCode } }: ScoredTrial, transcript: string): string | undefined {
  if (cap) return `The proposer ran into its cap on ${cap}.`;
  if (!exitCode) return undefined;
  const last: { text?: string } = JSON.parse(transcript.trim().split("\n").at(-1) || "{}");
  return `The proposer exited with ${exitCode}. ${clip(last.text ?? "", 400)}`.trim();
}
