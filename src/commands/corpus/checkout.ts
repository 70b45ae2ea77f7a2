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
import { type RehearserOptions, withRehearser } from "../../trial/rehearse.ts";
import { openSandboxed } from "../../trial/sandboxed.ts";
import { PROMPT_FILE } from "../../workspace/checkout.ts";
import { runWithAllowedHosts } from "../../workspace/programs.ts";
import { needsAgent } from "./check.ts";

interface CheckoutRequest extends RehearserOptions {
  id: string;
  /** Absolute. */
  folder: string;
  signal: AbortSignal;
}

const MOST_FEEDBACK_CHARACTERS = 2000;

/** Lays out what a trial's agent would find, and nothing that it would not. */
export async function checkOut(project: Project, host: Host, request: CheckoutRequest & { targets: boolean }) {
  const { id, folder, signal } = request;
  const task = await taskNamed(id, project, host);
  if (existsSync(folder) && readdirSync(folder).length > 0)
    throw new UserError({ code: "not-empty", message: `${folder} is not empty.`, hint: "Name a new folder." });
  await mkdir(folder, { recursive: true });
  await withRehearser(project, host, request, (rehearser) => rehearser.checkOut(task, request, signal));
  const args = [task.id, folder].map(shellWord).join(" ");
  const text = `${task.prompt.trimEnd()}

${folder} has the task's starting files, and this prompt in ${PROMPT_FILE}.
Run a command with the task's tools:  evolve corpus exec ${args} -- COMMAND
Score your work:                      evolve corpus grade ${args}`;
  return { result: { task: task.id, folder, prompt: task.prompt, promptFile: join(folder, PROMPT_FILE) }, text };
}

/** Scores a copy of the folder, as a trial's checks would. The folder stays as it is. */
export async function gradeFolder(project: Project, host: Host, request: CheckoutRequest & { answer?: string }) {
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
  const rest =
    skipped > 0 ? ` Skipped ${plural(skipped, "check")} for lack of an answer, a transcript or a judge.` : "";
  const total = `${task.id} scores ${Number(graded.score.toFixed(2))}.${rest}`;
  return {
    result: { task: task.id, score: graded.score, passed: passedOwnChecks(graded), checks: graded.checks, skipped },
    text: [...graded.checks.map(describeResult), total].join("\n"),
  };
}

function describeResult({ name, score, rule, feedback }: CheckResult): string {
  const head = `${(rule ?? (score === 1 ? "passed" : "failed")).padEnd(12)}${rule ? "house rule: " : ""}${name}`;
  return score === 1 ? head : `${head}\n${clip(feedback, MOST_FEEDBACK_CHARACTERS).replace(/^/gm, "  ")}`;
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
  const task = tasks.find((each) => each.id === id.normalize("NFC").replace(/\/$/, ""));
  if (task) return (await pinTasks([task], host))[0] as PinnedTask;
  const ids = tasks.map((each) => each.id);
  const hint = `An id is the name of a folder in ${project.config.corpus}.`;
  throw new UserError({ code: "unknown-task", message: `There is no task "${id}"${suggestion(id, ids)}.`, hint });
}
