import { dirname, join } from "node:path";
import { withDir } from "tmp-promise";
import type { Rehearser } from "../commands/corpus/rehearser.ts";
import { INERT } from "../corpus/files.ts";
import { readTaskFolder } from "../corpus/load.ts";
import { pinTasks } from "../corpus/pin.ts";
import { writeTask } from "../corpus/write.ts";
import type { CheckSpec } from "../domain/check.ts";
import { digestOfJson } from "../domain/digest.ts";
import { type Environment, parseTool } from "../domain/environment.ts";
import { isInside } from "../domain/paths.ts";
import { pathMatcher } from "../domain/targets.ts";
import type { PinnedTask, Task } from "../domain/task.ts";
import { FaultError } from "../domain/trial.ts";
import { shellWord } from "../domain/words.ts";
import { SolutionFailed } from "../trial/rehearse.ts";
import { type Draft, taskOf } from "./draft.ts";
import { Dropped } from "./dropped.ts";
import { candidatesFor } from "./environments/candidates.ts";
import type { Candidate } from "./environments/place.ts";
import { DOCUMENTATION, type Fix } from "./fix.ts";
import type { TestReader } from "./prompt/requirements.ts";
import { planTestRuns, type TestRun } from "./runners.ts";
import { NothingPassed, type Stage, type Validated, validate } from "./validate.ts";

export interface ProofOptions {
  /** Runs the tests, in place of the runner that is detected. `{files}` stands for the changed tests. */
  command?: string;
  /** Installs the dependencies, in place of what is worked out. */
  setup?: string;
  runs: number;
  timeout: number;
}

export type Proof = Pick<Draft, "fix" | "reporter" | "environment"> & Validated;

/** What every task gets, where it can. */
export interface Extras {
  rules: CheckSpec[];
  /** The toolchain that the instructions name. */
  tools: string[];
}

const CODE = /\.(py|[cm]?[jt]sx?|go|rs)$/;
const DATA = /fixture|testdata|cases/;
const isDocumentation = pathMatcher([DOCUMENTATION, "README*"]);

/** Gives a function that finds an environment and checks under which a fix is a sound task, or throws `Dropped`. */
export function prover(rehearser: Rehearser, options: ProofOptions, { rules, tools }: Extras) {
  const { project, host } = rehearser;
  const failedSetups = new Map<string, Dropped>();
  const proven = new Set<string>();

  async function candidates({ start }: Fix, runs: TestRun[]): Promise<Candidate[]> {
    const folders = [...new Set(runs.map(({ folder }) => folder))];
    const derived = await candidatesFor(runs[0]?.language, { tree: start, folders, repo: project.config.repo });
    const { setup, image, dockerfile, mounts } = project.config.environment;
    const { path, env: { PYTHONPATH } = {}, toolchain } = derived[0]?.environment ?? {};
    const bare = { ...(path && { path }), ...(PYTHONPATH && { env: { PYTHONPATH, PYTHONDONTWRITEBYTECODE: "1" } }) };
    if (image || dockerfile) return [{ environment: { ...bare, ...(options.setup && { setup: options.setup }) } }];
    const own = { environment: { ...bare, toolchain, ...(options.setup && { setup: options.setup }) } };
    const all = options.setup || setup ? [own] : mounts ? [own, ...derived] : derived;
    return all.map((candidate) => ({ ...candidate, environment: withTools(candidate.environment, tools) }));
  }

  function proveIn(
    { environment, build }: Candidate,
    fix: Fix,
    planned: TestRun[],
    reader: TestReader,
    signal: AbortSignal,
  ) {
    const testRuns = planned.map((run) =>
      build ? { ...run, command: (files: string[]) => `(${build}) && ${run.command(files)}` } : run,
    );
    const changesSourceOf = ({ folder }: TestRun) => fix.source.some(({ path }) => isInside(folder, path));
    const draft = { fix, environment, reporter: planned.find((run) => run.reporter)?.reporter };
    const prove = async (corpus: string): Promise<Proof> => {
      const written = taskOf(
        { ...draft, checks: [{ run: "true" }], prompt: "A draft." },
        { ...project.config, corpus },
      );
      const task = readTaskFolder(dirname(await writeTask(corpus, written)), project);
      const [pinned] = (await pinTasks([task], host)) as [PinnedTask];
      const solved = { before: undefined, code: withoutDocumentation(task, fix), after: task };
      const stage: Stage = (state, checks, use) => rehearser.inspect({ ...pinned, checks }, solved[state], signal, use);
      return { ...draft, ...(await validate(stage, { ...options, testRuns, changesSourceOf, reader, rules, signal })) };
    };
    return withDir(({ path }) => prove(path), { tmpdir: host.scratchDir, unsafeCleanup: true });
  }

  return async (fix: Fix, reader: TestReader, signal: AbortSignal): Promise<Proof> => {
    const runs = reader.narrow(await testRunsOf(fix, options.command));
    const all = await candidates(fix, runs);
    const keyOf = ({ environment }: Candidate) => setupKey(environment, fix);
    // Where tests have passed on this very install, no other is worth its time.
    const known = all.filter((candidate) => proven.has(keyOf(candidate)));
    const failures: Dropped[] = [];
    for (const candidate of known.length > 0 ? known : all) {
      const key = keyOf(candidate);
      const failure = failedSetups.get(key);
      if (failure) {
        failures.push(failure);
        continue;
      }
      try {
        const proof = await proveIn(candidate, fix, runs, reader, signal);
        proven.add(key);
        return proof;
      } catch (error) {
        if (error instanceof SolutionFailed) throw new Dropped("fails-after", error.message);
        if (error instanceof FaultError) failedSetups.set(key, new Dropped("setup-failed", error.message));
        else if (!(error instanceof NothingPassed)) throw error;
        failures.push(failedSetups.get(key) ?? (error as NothingPassed));
        if (error instanceof NothingPassed && changesInstall(fix, candidate.environment)) break;
      }
    }
    // The first is how the repository means its tests to run, so its error is the real one.
    const [first] = failures as [Dropped];
    throw known.length > 0 ? new Dropped(first.reason, first.detail) : first;
  };
}

function withTools({ toolchain = [], ...environment }: Environment, tools: string[]): Environment {
  const all = [...toolchain, ...tools.filter((tool) => !toolchain.some((own) => parseTool(own).name === tool))];
  return { ...(all.length > 0 && { toolchain: all }), ...environment };
}

function withoutDocumentation(task: Task, { solution }: Fix): Task {
  const folder = join(dirname(task.file), "solution");
  const without = solution.filter(({ path }) => isDocumentation(path)).map(({ path }) => join(folder, path + INERT));
  const files = task.solution?.files.map((source) => ({ ...source, without })) ?? [];
  return { ...task, solution: { ...task.solution, files } };
}

async function testRunsOf({ end, hidden }: Fix, command: string | undefined): Promise<TestRun[]> {
  const files = hidden.map(({ path }) => path);
  const detected = await planTestRuns(end, files);
  if (!command && detected.length === 0) throw new Dropped("no-runner", "name one with --command");
  // Changed data may be a case of any test. A changed helper is none, and no reason to run them all.
  if (!command && !detected[0]?.files.length && files.every((path) => CODE.test(path) && !DATA.test(path)))
    throw new Dropped("no-tests", "only their helpers");
  if (!command) return detected;
  const filled = command.replaceAll("{files}", () => files.map(shellWord).join(" "));
  return [{ runner: command, language: detected[0]?.language, folder: ".", files, command: () => filled }];
}

/** A commit that changes the lockfile may need a package that no install of its parent has. */
const changesInstall = ({ solution }: Fix, { setupInputs = [] }: Environment): boolean =>
  solution.some(({ path }) => /lock/.test(path) && pathMatcher(setupInputs)(path));

/** Equal for commits whose setup would do the same. */
function setupKey(environment: Environment, { start, parent }: Fix): string {
  const isInput = pathMatcher(environment.setupInputs ?? []);
  return digestOfJson([
    environment,
    environment.setupInputs ? [...start.blobs].filter(([path]) => isInput(path)) : parent,
  ]);
}
