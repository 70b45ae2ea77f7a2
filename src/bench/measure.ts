import pLimit from "p-limit";
import { z } from "zod";
import { modelsOf } from "../agents/version.ts";
import type { CommandOutput } from "../cli/perform.ts";
import { loadCorpus } from "../corpus/load.ts";
import { pinTasks } from "../corpus/pin.ts";
import { selectTasks, tasksInScope } from "../corpus/select.ts";
import { type Arm, armDigest } from "../domain/arm.ts";
import { type BenchSettings, benchSettingsSchema } from "../domain/bench.ts";
import { digestOfJson } from "../domain/digest.ts";
import { UserError } from "../domain/errors.ts";
import { diffOf, overlayBetween } from "../domain/overlay.ts";
import { parseInput } from "../domain/parse.ts";
import type { Host, Project } from "../domain/project.ts";
import { seededRandom, seedFrom, shuffled } from "../domain/random.ts";
import type { SkillScope } from "../domain/skill-scope.ts";
import { comparableTasks, confinedIncumbent, filesOfSkill, laidTargets } from "../domain/skill-scope.ts";
import { withoutNamesakes } from "../domain/skills.ts";
import type { Targets } from "../domain/targets.ts";
import { skillOf } from "../domain/targets.ts";
import type { PinnedTask, Split } from "../domain/task.ts";
import { isScored, type TrialResult } from "../domain/trial.ts";
import { clip, plural } from "../domain/words.ts";
import { type Block, completeBlocks } from "../runner/blocks.ts";
import type { TrialRunner } from "../runner/runner.ts";
import { judgeFor, type TrialOptions, type TrialServices, withServices } from "../runner/services.ts";
import { unrunnableIn } from "../runner/unusable.ts";
import { benchFiles, benchIds, newBenchId } from "../store/benches.ts";
import { readIncumbent } from "../store/incumbent.ts";
import { beginJob, type JobLog, readJob, withJobLog } from "../store/job-log.ts";
import { shortId, withRun } from "../store/run.ts";
import { openSandboxed, type SandboxedProject } from "../trial/sandboxed.ts";
import { analyse, unchangedSince } from "./analyse.ts";
import { type ArmChoice, commitOf, type PlannedArm, planArms } from "./arms.ts";
import { checkoutOf } from "./checkout.ts";
import { type OutputOptions, publish } from "./output.ts";
import { describeCost, describeDryRun, quoteBench } from "./quote.ts";
import { type BenchArm, type BenchResult, benchTaskSchema } from "./result.ts";
import { digestsOf } from "./verdict.ts";

export interface JudgeOptions extends OutputOptions {
  /** In points, in place of `bench.margin`. */
  margin?: number;
  failOn?: string[];
  limit?: BenchSettings["limits"];
}

export interface MeasureOptions extends TrialOptions, JudgeOptions {
  runs?: number;
  control?: boolean;
  task?: string[];
  tag?: string[];
  split?: Split[];
  count?: number;
  expensive?: boolean;
  dryRun?: boolean;
}

const MOST_TRIALS = 100_000;
const MOST_DIFF_CHARACTERS = 200_000;

/** Measures arms against a baseline, without evolving anything. */
export async function bench(project: Project, host: Host, options: ArmChoice & MeasureOptions): Promise<CommandOutput> {
  const { only } = project;
  const incumbent = confinedIncumbent(await readIncumbent(project), only);
  const planned = await planArms(options, { project, host, incumbent, cwd: options.cwd });
  const arms = only ? planned.map((arm) => withOthersOf(incumbent.targets, arm, only)) : planned;
  const [baseline, candidate] = arms as [PlannedArm, PlannedArm];
  const guardsChange = baseline.ref !== undefined && !options.arm?.length && !options.overlay?.length;
  if (!guardsChange || digestOfJson(baseline.targets) !== digestOfJson(candidate.targets)) {
    return measure(project, host, { kind: "bench", arms }, options);
  }
  // A pull request that touches no target needs no key and no sandbox, and leaves nothing in the home.
  const result = unchangedSince(baseline.name, settingsOf(project, options));
  return publish(result, project.home, host, options.dryRun ? { cwd: options.cwd } : options);
}

/** Under `--only`, arms differ in no target but the skill's. So `none` lacks that skill, and has the rest. */
function withOthersOf(incumbent: Targets, arm: PlannedArm, scope: SkillScope): PlannedArm {
  const own = filesOfSkill(incumbent, scope.skill);
  const others = Object.entries(laidTargets(incumbent, scope)).filter(([path]) => !(path in own));
  return { ...arm, targets: { ...Object.fromEntries(others), ...filesOfSkill(arm.targets, scope.skill) } };
}

interface MeasureRequest {
  kind: "bench" | "ablate";
  arms: PlannedArm[];
  /** Changes the result before it is stored. */
  conclude?(result: BenchResult): Promise<BenchResult>;
}

/** Runs the arms and stores the result. The same request resumes a bench that was killed or cut short. */
export async function measure(
  project: Project,
  host: Host,
  { kind, conclude = async (result) => result, arms: asked }: MeasureRequest,
  options: MeasureOptions,
): Promise<CommandOutput> {
  const { home } = project;
  const settings = settingsOf(project, options);
  const { runs } = settings;
  const planned = withControl(withoutNamesakes(asked), options.control);
  const { tasks, leftOut } = await tasksOf(project, host, planned, options);
  const trials = tasks.length * planned.length * runs;
  if (trials > MOST_TRIALS) {
    const message = `That is ${plural(trials, "trial")}, and one bench takes at most ${plural(MOST_TRIALS, "trial")}.`;
    throw new UserError({ code: "too-many-trials", message, hint: "Lower --runs, or take fewer tasks with --count." });
  }
  const openArms = async ({ armOf }: SandboxedProject, workers = options.workers) => {
    const arms = await pLimit(1).map(planned, ({ name, targets, agent }) => armOf(name, targets, agent));
    return { arms, quote: await quoteBench(project, { arms, tasks }, settings, { ...options, workers }) };
  };
  if (options.dryRun) {
    const { quote } = await openArms(await openSandboxed(project, host, options));
    return { result: quote, text: [describeDryRun(quote), ...leftOut].join("\n") };
  }

  const checkout = await checkoutOf(project, host);
  const commits = await Promise.all(planned.map(({ ref }) => ref && commitOf(host, project.config.repo, ref)));
  const measureWith = async (services: TrialServices, id: string, log: JobLog<BenchJob>): Promise<CommandOutput> => {
    const { runner, onEvent, simulated } = services;
    const owner = `bench-${log.facts.name}`;
    const { arms, quote } = await openArms(services, runner.slots);
    const earlier = await runner.ownedBy(owner);
    const name = `Bench ${id}${earlier.length > 0 ? ", resumed" : ""}`;
    onEvent({ type: "note", text: describeCost(quote) });
    onEvent({ type: "stage", name, trials: Math.max(0, trials - earlier.filter(isScored).length) });

    const { stopped, ...collected } = await runBlocks(runner, { owner, arms, tasks, runs });
    const stored = arms.map((arm, place) => ({
      ...storedArmOf(arm, planned[place]?.role ?? "candidate", arms, host),
      checkout: commits[place] ? { commit: commits[place], dirty: false } : undefined,
    }));
    const [warnings, judge] = [[...warningsOf(stored, options), ...leftOut], judgeFor(project, tasks)[0]?.model];
    const origin = { id, kind, createdAt: new Date().toISOString(), simulated, stopped, warnings, judge, checkout };
    const measurement = { arms: stored, tasks: benchTaskSchema.array().parse(tasks), runs, ...collected };
    const output = await publish(await conclude(analyse(origin, measurement, settings)), home, host, options);
    await log.note({ finished: !stopped });
    return output;
  };
  const request = digestOfJson({ kind, entrants: planned, runs, tasks: tasks.map(({ id, digest }) => [id, digest]) });
  const agents = planned.map(({ agent }) => agent);
  return withRun(home, { command: kind, request }, (run) =>
    withServices(project, host, { ...options, run: run.facts.id, agents, tasks }, async (services) => {
      const id = await benchFor(home, request);
      return withJobLog(benchFiles(home, id).folder, benchJobSchema, (log) => measureWith(services, id, log));
    }),
  );
}

/** `name` makes the `owner` of its trials, and the seed of their order. */
const benchJobSchema = z.object({ request: z.string(), name: z.string(), finished: z.boolean() });
type BenchJob = z.infer<typeof benchJobSchema>;

/** The id of the bench with the same request that was killed or cut short, or else of a new one. */
async function benchFor(home: string, request: string): Promise<string> {
  for (const id of (await benchIds(home)).reverse()) {
    const { facts } = (await readJob(benchFiles(home, id).folder, benchJobSchema)) ?? {};
    if (facts?.request !== request) continue;
    if (facts.finished) break;
    return id;
  }
  const id = await newBenchId(home);
  await beginJob(benchFiles(home, id).folder, { request, name: shortId(), finished: false });
  return id;
}

export function settingsOf({ config: { bench } }: Project, options: JudgeOptions & { runs?: number }): BenchSettings {
  const { runs = bench.runs, margin, failOn = [], limit } = options;
  const asked = {
    runs,
    margin: margin === undefined ? bench.margin : margin / 100,
    failOn: [...bench.failOn, ...failOn],
    limits: { ...bench.limits, ...limit },
  };
  return parseInput(benchSettingsSchema, { ...bench, ...asked }, "the command line");
}

/** Adds the control, and numbers the arms that share a name. */
function withControl(arms: PlannedArm[], control = false): PlannedArm[] {
  const copy = arms.slice(0, control ? 1 : 0).map((arm): PlannedArm => ({ ...arm, name: "control", role: "control" }));
  const taken = new Set<string>();
  return [...arms, ...copy].map((arm) => {
    let { name } = arm;
    for (let number = 2; taken.has(name); number++) name = `${arm.name} (${number})`;
    taken.add(name);
    return { ...arm, name };
  });
}

/** A sealed task is run only when its split or its exact id is asked for. */
async function tasksOf(project: Project, host: Host, arms: PlannedArm[], options: MeasureOptions) {
  const { task: ids = [], tag: tags, split: splits = [], count, expensive } = options;
  const matching = selectTasks(tasksInScope(await loadCorpus(project), project.only), { ids, tags, splits, expensive });
  const open = matching.filter(({ id, split }) => split !== "sealed" || splits.includes(split) || ids.includes(id));
  if (open.length === 0) {
    const hint = "Pass --split sealed to run them.";
    throw new UserError({ code: "no-tasks", message: "Every matching task is sealed.", hint });
  }
  const fair = ids.length > 0 || tags?.length ? open : comparableTasks(open, arms);
  const note =
    `Left out: ${plural(open.length - fair.length, "task")} whose only check is whether a skill loads, since one arm ` +
    "lacks that skill. Name them with --task or --tag to run them.";
  const tasks = await pinTasks(selectTasks(fair, { count, expensive: true }), host);
  return { tasks, leftOut: fair.length < open.length ? [note] : [] };
}

function storedArmOf(arm: Arm, role: BenchArm["role"], [baseline = arm]: Arm[], { redact }: Host): BenchArm {
  const { name, targets, agent, agentVersion } = arm;
  const diff = diffOf(baseline.targets, overlayBetween(baseline.targets, targets));
  return {
    name,
    role,
    digest: armDigest(arm),
    agent: { kind: agent.kind, version: agentVersion, models: modelsOf(agent).map(({ model }) => model) },
    skills: [...new Set(Object.keys(targets).flatMap((path) => skillOf(path) ?? []))],
    ...digestsOf(arm),
    ...(diff && { diff: clip(redact(diff), MOST_DIFF_CHARACTERS) }),
  };
}

function warningsOf([baseline, ...others]: BenchArm[], { unsafeNoSandbox }: MeasureOptions): string[] {
  const copies = others.filter(({ role, digest }) => role !== "control" && digest === baseline?.digest);
  return [
    ...copies.map(({ name }) => `${name} is identical to ${baseline?.name}, so any difference is noise.`),
    ...(unsafeNoSandbox ? ["The agents ran with no sandbox, so they could have seen the checks."] : []),
  ];
}

/** Runs every task with every arm, run after run, so that a bench that is cut short has covered the corpus evenly. */
async function runBlocks(runner: TrialRunner, plan: { owner: string; arms: Arm[]; tasks: PinnedTask[]; runs: number }) {
  const { owner, arms, tasks, runs } = plan;
  const trials: TrialResult[] = [];
  function* inOrder(): Generator<Block & { run: number }> {
    for (let run = 1; run <= runs; run++) {
      const order = shuffled(tasks, seededRandom(seedFrom(`${owner} ${run}`)));
      // The last run starts its longest tasks first, so that no worker is left alone with one at the end.
      const seconds = new Map(run === runs ? trials.map(({ task, seconds }) => [task, seconds]) : []);
      const length = ({ id }: PinnedTask): number => seconds.get(id) ?? Number.MAX_VALUE;
      order.sort((a, b) => length(b) - length(a));
      for (const task of order) yield { owner, stage: "bench", name: `r${run}`, task, arms, run };
    }
  }

  runner.watchChecks(arms.slice(0, 2));
  const { ended, stopped } = await completeBlocks(runner, inOrder(), { onTrial: (trial) => trials.push(trial) });
  const blocks = ended
    .filter(({ results }) => results.filter(isScored).length === arms.length)
    .map(({ block: { task, run }, results }) => ({
      task: task.id,
      run,
      trials: Object.fromEntries(results.map(({ arm, id }) => [arm, id])),
    }));
  // A bench of a task or two ends before the runner can tell.
  const scored = trials.filter(isScored);
  if (blocks.length > 0 && !stopped && scored.every(unrunnableIn)) await runner.giveUpOn(scored);
  return { blocks, trials, stopped };
}
