import { dirname, join } from "node:path";
import { INERT } from "../corpus/files.ts";
import { readTaskFolder } from "../corpus/load.ts";
import { pinTasks } from "../corpus/pin.ts";
import { writeTask } from "../corpus/write.ts";
import type { CheckSpec } from "../domain/check.ts";
import { digestOfJson } from "../domain/digest.ts";
import { type Environment, parseTool } from "../domain/environment.ts";
import { pathMatcher } from "../domain/targets.ts";
import type { PinnedTask, Task } from "../domain/task.ts";
import { FaultError } from "../domain/trial.ts";
import { shellWord } from "../domain/words.ts";
import { withTemporaryFolder } from "../store/scratch.ts";
import { availableTools, type Rehearser, SolutionFailed } from "../trial/rehearse.ts";
import { findChecks, type InspectState, type RunLimits } from "./checks.ts";
import { Dropped, NothingPassed } from "./dropped.ts";
import { environmentsFor } from "./environments/environments.ts";
import type { TestEnvironment } from "./environments/packages.ts";
import { DOCUMENTATION, type Fix } from "./fix.ts";
import type { TestReader } from "./prompt/requirements.ts";
import { planTestRuns, type TestRun } from "./runners.ts";
import { type MinedDraft, taskOf } from "./task.ts";

export interface ValidateOptions extends RunLimits {
  /** Runs the tests, in place of the runner that is detected. `{files}` stands for the changed tests. */
  command?: string;
  /** Installs the dependencies, in place of what is worked out. */
  setup?: string;
}

const CODE = /\.(py|[cm]?[jt]sx?|go|rs)$/;
const DATA = /fixture|testdata|cases/;
const isDocumentation = pathMatcher([DOCUMENTATION, "README*"]);

/** Gives a function that finds an environment and checks under which a fix is a sound task, or throws `Dropped`. */
export async function validator(rehearser: Rehearser, options: ValidateOptions, rules: CheckSpec[]) {
  const { config } = rehearser.project;
  // Every task gets the toolchain that the instructions name.
  const tools = await availableTools(rehearser);
  const failedSetups = new Map<string, Dropped>();
  const working = new Set<string>();

  async function environmentsOf({ start }: Fix, runs: TestRun[]): Promise<TestEnvironment[]> {
    const folders = [...new Set(runs.map(({ folder }) => folder))];
    const derived = await environmentsFor(runs[0]?.language, { tree: start, folders, repo: config.repo });
    const { setup, image, dockerfile, mounts } = config.environment;
    const { path, env: { PYTHONPATH } = {}, toolchain } = derived[0]?.environment ?? {};
    const bare = { ...(path && { path }), ...(PYTHONPATH && { env: { PYTHONPATH, PYTHONDONTWRITEBYTECODE: "1" } }) };
    const given = { ...bare, ...(options.setup && { setup: options.setup }) };
    if (image || dockerfile) return [{ environment: given }];
    const own = { environment: { ...given, toolchain } };
    const all = options.setup || setup ? [own] : mounts ? [own, ...derived] : derived;
    return all.map((each) => ({ ...each, environment: withTools(each.environment, tools) }));
  }

  return async (fix: Fix, reader: TestReader, signal: AbortSignal) => {
    const planned = reader.narrow(await testRunsOf(fix, options.command));
    const reporter = planned.find((run) => run.reporter)?.reporter;
    const all = await environmentsOf(fix, planned);
    // Where tests have passed on this very install, no other is worth its time.
    const known = all.filter(({ environment }) => working.has(setupKey(environment, fix)));
    const failures: Dropped[] = [];
    for (const { environment, build } of known.length > 0 ? known : all) {
      const key = setupKey(environment, fix);
      const testRuns = planned.map((run) =>
        build ? { ...run, command: (files: string[]) => `(${build}) && ${run.command(files)}` } : run,
      );
      const failedBefore = failedSetups.get(key);
      try {
        if (failedBefore) throw failedBefore;
        const found = await withDraftTask(rehearser, { fix, environment, reporter }, signal, (inspect) =>
          findChecks(inspect, { fix, testRuns, reader, rules, signal }, options),
        );
        working.add(key);
        return { environment, reporter, ...found };
      } catch (error) {
        if (error instanceof SolutionFailed) throw new Dropped("fails-after", error.message);
        if (error instanceof FaultError) failedSetups.set(key, new Dropped("setup-failed", error.message));
        else if (!failedBefore && !(error instanceof NothingPassed)) throw error;
        failures.push(failedSetups.get(key) ?? (error as NothingPassed));
        if (error instanceof NothingPassed && changesInstall(fix, environment)) break;
      }
    }
    // The first is how the repository means its tests to run, so its error is the real one.
    const [first] = failures as [Dropped];
    throw known.length > 0 ? new Dropped(first.reason, first.detail) : first;
  };
}

/** Writes the fix as a task in a scratch corpus, so that its tests run just as a trial's would. */
function withDraftTask<T>(
  rehearser: Rehearser,
  draft: Pick<MinedDraft, "fix" | "environment" | "reporter">,
  signal: AbortSignal,
  work: (inspect: InspectState) => Promise<T>,
): Promise<T> {
  const { project, host } = rehearser;
  return withTemporaryFolder(host.scratchDir, "draft", async (corpus) => {
    const written = taskOf({ ...draft, checks: [{ run: "true" }], prompt: "A draft." }, { ...project.config, corpus });
    const task = readTaskFolder(dirname(await writeTask(corpus, written)), project);
    const [pinned] = (await pinTasks([task], host)) as [PinnedTask];
    const solved = { before: undefined, code: withoutDocumentation(task, draft.fix), after: task };
    return work((state, checks, use) => rehearser.inspect({ ...pinned, checks }, solved[state], signal, use));
  });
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
