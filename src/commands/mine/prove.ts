import { mkdtemp, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { readTaskFolder } from "../../corpus/load.ts";
import { type Draft, taskOf } from "../../corpus/mine/draft.ts";
import { Dropped } from "../../corpus/mine/dropped.ts";
import { asker } from "../../corpus/mine/environments/toolchain.ts";
import { environmentsFor } from "../../corpus/mine/environments.ts";
import type { Fix } from "../../corpus/mine/fix.ts";
import { planTestRun, type TestRun } from "../../corpus/mine/runners.ts";
import { pinTasks } from "../../corpus/pin.ts";
import { writeTask } from "../../corpus/write.ts";
import { digestOfJson } from "../../domain/digest.ts";
import type { Environment } from "../../domain/environment.ts";
import { pathMatcher } from "../../domain/targets.ts";
import type { PinnedTask } from "../../domain/task.ts";
import { FaultError } from "../../domain/trial.ts";
import { shellWord } from "../../domain/words.ts";
import { SolutionFailed } from "../../trial/rehearse.ts";
import type { Rehearser } from "../check/rehearser.ts";
import { NothingPassed, type Stage, validate } from "./validate.ts";

export interface ProofOptions {
  /** Runs the tests, in place of the runner that is detected. `{files}` stands for the changed tests. */
  command?: string;
  /** Installs the dependencies, in place of what is worked out. */
  setup?: string;
  runs: number;
  timeout: number;
}

export type Proof = Pick<Draft, "fix" | "run" | "environment" | "check">;

/** Gives a function that finds an environment and a check under which a fix is a sound task, or throws `Dropped`. */
export function prover(rehearser: Rehearser, options: ProofOptions) {
  const { project, host } = rehearser;
  const ask = asker(host);
  const failedSetups = new Map<string, Dropped>();

  async function candidates({ start }: Fix, { language, folder }: TestRun): Promise<Environment[]> {
    const derived = await environmentsFor(language, { tree: start, folder, repo: project.config.repo, ask });
    const { setup, image, dockerfile, mounts } = project.config.environment;
    const [{ path, env, mounts: toolchain } = {}] = derived;
    const bare = { ...(path && { path }), ...(env && language === "python" && { env }) };
    if (options.setup) return [{ ...bare, ...(toolchain && { mounts: toolchain }), setup: options.setup }];
    if (setup || image || dockerfile) return [bare];
    return mounts ? [bare, ...derived] : derived;
  }

  async function proveIn(environment: Environment, fix: Fix, run: TestRun, signal: AbortSignal): Promise<Proof> {
    const corpus = await mkdtemp(join(host.scratchDir, "mined-"));
    try {
      const draft = { fix, run, environment, check: { run: run.command }, prompt: "A draft." };
      const task = readTaskFolder(
        dirname(await writeTask(corpus, taskOf(draft, { ...project.config, corpus }))),
        project,
      );
      const [pinned] = (await pinTasks([task], host)) as [PinnedTask];
      const stage: Stage = (state, check, use) =>
        rehearser.inspect({ ...pinned, checks: [check] }, state === "after" ? task : undefined, signal, use);
      return { fix, run, environment, check: await validate(stage, { ...options, command: run.command, signal }) };
    } finally {
      await rm(corpus, { recursive: true, force: true });
    }
  }

  return async (fix: Fix, signal: AbortSignal): Promise<Proof> => {
    const run = await testRunOf(fix, options.command);
    const failures: Dropped[] = [];
    for (const environment of await candidates(fix, run)) {
      const key = setupKey(environment, fix);
      try {
        if (failedSetups.has(key)) throw failedSetups.get(key);
        return await proveIn(environment, fix, run, signal);
      } catch (error) {
        if (error instanceof SolutionFailed) throw new Dropped("fails-after", error.message);
        if (error instanceof FaultError) failedSetups.set(key, new Dropped("setup-failed", error.message));
        const failure = error instanceof NothingPassed ? error : failedSetups.get(key);
        if (!failure) throw error;
        failures.push(failure);
      }
    }
    // A failed install may work another day, so it is the reason that counts.
    throw failures.find(({ reason }) => reason === "setup-failed") ?? failures[0];
  };
}

async function testRunOf({ end, hidden }: Fix, command: string | undefined): Promise<TestRun> {
  const paths = hidden.map(({ path }) => path);
  const detected = await planTestRun(end, paths);
  if (command) {
    const files = paths.map(shellWord).join(" ");
    return {
      runner: command,
      language: detected?.language,
      folder: ".",
      command: command.replaceAll("{files}", () => files),
    };
  }
  if (!detected) throw new Dropped("no-runner", "name one with --command");
  return detected;
}

/** Equal for commits whose setup would do the same. */
function setupKey(environment: Environment, { start, parent }: Fix): string {
  const isInput = pathMatcher(environment.setupInputs ?? []);
  return digestOfJson([
    environment,
    environment.setupInputs ? [...start.blobs].filter(([path]) => isInput(path)) : parent,
  ]);
}
