import { existsSync, readdirSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { grade } from "../../checks/grade.ts";
import { loadCorpus } from "../../corpus/load.ts";
import { pinTasks } from "../../corpus/pin.ts";
import type { CheckResult } from "../../domain/check.ts";
import { UserError } from "../../domain/errors.ts";
import { passedOwnChecks } from "../../domain/house-rules.ts";
import { suggestion } from "../../domain/parse.ts";
import type { Host, Project } from "../../domain/project.ts";
import type { PinnedTask } from "../../domain/task.ts";
import { clip, plural, shellWord } from "../../domain/words.ts";
import { openSandboxed } from "../../trial/sandboxed.ts";
import { runWithAllowedHosts } from "../../workspace/allowed-hosts.ts";
import { PROMPT_FILE } from "../../workspace/checkout.ts";
import { type RehearserOptions, withRehearser } from "./rehearser.ts";
import { needsAgent } from "./task.ts";

export interface CheckoutRequest extends RehearserOptions {
  id: string;
  /** Absolute. */
  folder: string;
  signal: AbortSignal;
}

export interface Checkout {
  task: string;
  folder: string;
  prompt: string;
  promptFile: string;
}

export interface FolderGrade {
  task: string;
  score: number;
  /** The task's own checks passed, whatever became of the house rules. */
  passed: boolean;
  checks: CheckResult[];
  /** Checks that need a judge, a transcript or an answer. */
  skipped: number;
}

const MOST_FEEDBACK_CHARACTERS = 2000;

/** Lays out what a trial's agent would find, and nothing that it would not. */
export async function checkOut(
  project: Project,
  host: Host,
  request: CheckoutRequest & { targets: boolean },
): Promise<Checkout> {
  const { id, folder, signal } = request;
  const task = await taskNamed(id, project, host);
  if (existsSync(folder) && readdirSync(folder).length > 0)
    throw new UserError({ code: "not-empty", message: `${folder} is not empty.`, hint: "Name a new folder." });
  await mkdir(folder, { recursive: true });
  await withRehearser(project, host, request, (rehearser) => rehearser.checkOut(task, request, signal));
  return { task: task.id, folder, prompt: task.prompt, promptFile: join(folder, PROMPT_FILE) };
}

export function describeCheckout({ task, folder, prompt }: Checkout): string {
  const args = [task, folder].map(shellWord).join(" ");
  return [
    prompt.trimEnd(),
    "",
    `${folder} holds the start state, and this prompt as ${PROMPT_FILE}.`,
    `Run a command with the task's tools:  evolve corpus exec ${args} -- COMMAND`,
    `Score your work:                      evolve corpus grade ${args}`,
  ].join("\n");
}

/** Scores a copy of the folder, as a trial's checks would. The folder stays as it is. */
export async function gradeFolder(
  project: Project,
  host: Host,
  request: CheckoutRequest & { answer?: string },
): Promise<FolderGrade> {
  const { id, answer, signal } = request;
  const folder = existing(request);
  const task = await taskNamed(id, project, host);
  const checks = task.checks.filter((check) => !needsAgent(check, answer));
  if (checks.every(({ rule }) => rule)) {
    const message = `The checks of ${id} need an answer, a transcript or a judge.`;
    throw new UserError({
      code: "nothing-to-grade",
      message,
      hint: "Give the answer with --answer, or use `evolve bench`.",
    });
  }
  const graded = await withRehearser(project, host, request, (rehearser) =>
    rehearser.inspect({ ...task, checks }, { folder, answer }, signal, (attempt) => grade(attempt, signal)),
  );
  const skipped = task.checks.length - checks.length;
  return { task: task.id, score: graded.score, passed: passedOwnChecks(graded), checks: graded.checks, skipped };
}

export function describeGrade({ task, score, checks, skipped }: FolderGrade): string {
  const lines = checks.map(({ name, score, rule, feedback }) => {
    const head = rule
      ? `${rule.padEnd(12)}house rule: ${name}`
      : `${(score === 1 ? "passed" : "failed").padEnd(12)}${name}`;
    return score === 1 ? head : `${head}\n${clip(feedback, MOST_FEEDBACK_CHARACTERS).replace(/^/gm, "  ")}`;
  });
  const rest =
    skipped > 0 ? ` That leaves out ${plural(skipped, "check")} on an answer, a transcript or a judge's ruling.` : "";
  return [...lines, `${task} scores ${Number(score.toFixed(2))}.${rest}`].join("\n");
}

/** Runs a command in a checkout, in the task's sandbox. What setup installed works only there, at /workspace. */
export async function execInCheckout(
  project: Project,
  host: Host,
  request: CheckoutRequest & { argv: string[]; onStdout(chunk: Buffer): void; onStderr(chunk: Buffer): void },
): Promise<number | undefined> {
  const { id, argv, onStdout, onStderr, signal } = request;
  const workspace = existing(request);
  const { environment } = await taskNamed(id, project, host);
  const sandboxed = await openSandboxed(project, host, request);
  const { exitCode } = await runWithAllowedHosts(
    sandboxed,
    { argv, workspace, environment, onStdout, onStderr },
    signal,
  );
  signal.throwIfAborted();
  return exitCode;
}

function existing({ id, folder }: CheckoutRequest): string {
  if (existsSync(folder) && readdirSync(folder).length > 0) return folder;
  const hint = `Make it with \`evolve corpus checkout ${shellWord(id)} ${shellWord(folder)}\`.`;
  throw new UserError({ code: "no-checkout", message: `${folder} is missing or empty.`, hint });
}

async function taskNamed(id: string, project: Project, host: Host): Promise<PinnedTask> {
  const tasks = await loadCorpus(project);
  const [task] = await pinTasks(
    tasks.filter((each) => each.id === id.normalize("NFC").replace(/\/$/, "")),
    host,
  );
  if (task) return task;
  const message = `There is no task "${id}"${suggestion(
    id,
    tasks.map((each) => each.id),
  )}.`;
  throw new UserError({
    code: "unknown-task",
    message,
    hint: `An id is the name of a folder in ${project.config.corpus}.`,
  });
}
