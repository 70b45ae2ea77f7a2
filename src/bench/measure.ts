import { z } from "zod";
import { modelsOf } from "../agents/version.ts";
import { loadCorpus } from "../corpus/load.ts";
import { pinTasks } from "../corpus/pin.ts";
import { selectTasks } from "../corpus/select.ts";
import { type Arm, armDigest } from "../domain/arm.ts";
import { type BenchSettings, benchSettingsSchema } from "../domain/bench-settings.ts";
import { digestOfJson } from "../domain/digest.ts";
import { UserError } from "../domain/errors.ts";
import { diffOf, overlayBetween } from "../domain/overlay.ts";
import { parseInput } from "../domain/parse.ts";
import type { Host, Project } from "../domain/project.ts";
import { withoutNamesakes } from "../domain/skills.ts";
import { skillOf } from "../domain/targets.ts";
import type { PinnedTask, Split } from "../domain/task.ts";
import { isScored } from "../domain/trial.ts";
import { clip, plural } from "../domain/words.ts";
import { judgeFor, type TrialOptions, type TrialServices, withServices } from "../runner/services.ts";
import { benchFiles, benchIds, newBenchId } from "../store/benches.ts";
import type { JobLog } from "../store/job-log.ts";
import { beginJob, readJob, withJobLog } from "../store/job-log.ts";
import { shortId, withRun } from "../store/run.ts";
import { openSandboxed, type SandboxedProject } from "../trial/sandboxed.ts";
import { analyse } from "./analyse.ts";
import type { Entrant } from "./arms.ts";
import { type Design, runBlocks } from "./blocks.ts";
import { type OutputOptions, publish } from "./output.ts";
import { type BenchQuote, describeCost, quoteBench } from "./quote.ts";
import { digestsOf } from "./reach.ts";
import type { BenchArm, BenchResult } from "./result.ts";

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

export interface Request {
  kind: "bench" | "ablate";
  entrants: Entrant[];
  /** Has the last word on a result before it is stored. */
  conclude?(result: BenchResult): Promise<BenchResult>;
}

const MOST_TRIALS = 100_000;
const MOST_DIFF_CHARACTERS = 200_000;

/** Runs the arms and stores the result. The same request carries on a bench that was killed or cut short. */
export async function measure(
  project: Project,
  host: Host,
  { kind, conclude = async (result) => result, ...asked }: Request,
  options: MeasureOptions,
): Promise<BenchResult | BenchQuote> {
  const { home } = project;
  const settings = settingsOf(project, options);
  const { runs } = settings;
  const entrants = fieldOf(withoutNamesakes(asked.entrants), options.control);
  const tasks = await tasksOf(project, host, options);
  refuseTooMany(tasks.length * entrants.length * runs);
  if (options.dryRun) {
    const sandboxed = await openSandboxed(project, host, options);
    return quoteBench(project, { arms: await armsOf(sandboxed, entrants), tasks, runs }, settings, options);
  }

  const request = digestOfJson({ kind, entrants, runs, tasks: tasks.map(({ id, digest }) => [id, digest]) });
  const agents = entrants.map(({ agent }) => agent);
  const measureWith = async (services: TrialServices, id: string, log: JobLog<BenchJob>): Promise<BenchResult> => {
    const design = { name: `bench-${log.facts.name}`, arms: await armsOf(services, entrants), tasks, runs };
    await announce(services, design, id, options);
    const { stopped, ...collected } = await runBlocks(services.runner, design);
    const arms = design.arms.map((arm, place) => stampOf(arm, entrants[place]?.role ?? "candidate", design, host));
    const origin = {
      ...{ id, kind, createdAt: new Date().toISOString(), simulated: services.simulated, stopped },
      warnings: warningsOf(arms, options),
      judge: judgeFor(project, tasks)[0]?.model,
    };
    const facts = tasks.map(({ id, digest, bindings, split, tags, skill }) => ({
      id,
      digest,
      bindings,
      split,
      tags,
      skill,
    }));
    const result = await conclude(analyse(origin, { arms, tasks: facts, runs, ...collected }, settings));
    await publish(result, project, host, options);
    await log.note({ finished: !stopped });
    return result;
  };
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
function fieldOf(entrants: Entrant[], control = false): Entrant[] {
  const twin = entrants
    .slice(0, control ? 1 : 0)
    .map((first): Entrant => ({ ...first, name: "control", role: "control" }));
  const taken = new Set<string>();
  return [...entrants, ...twin].map((entrant) => {
    let { name } = entrant;
    for (let number = 2; taken.has(name); number++) name = `${entrant.name} (${number})`;
    taken.add(name);
    return { ...entrant, name };
  });
}

/** A sealed task is run only when its split or its exact id is asked for. */
async function tasksOf(project: Project, host: Host, options: MeasureOptions): Promise<PinnedTask[]> {
  const { task: ids = [], tag: tags, split: splits = [], count, expensive } = options;
  const matching = selectTasks(await loadCorpus(project), { ids, tags, splits, expensive });
  const open = matching.filter(({ id, split }) => split !== "sealed" || splits.includes(split) || ids.includes(id));
  if (open.length > 0) return pinTasks(selectTasks(open, { count, expensive: true }), host);
  throw new UserError({
    code: "no-tasks",
    message: "Every matching task is sealed.",
    hint: "Pass --split sealed to run them.",
  });
}

function refuseTooMany(trials: number): void {
  if (trials <= MOST_TRIALS) return;
  throw new UserError({
    code: "too-many-trials",
    message: `That is ${plural(trials, "trial")}, and one bench takes at most ${plural(MOST_TRIALS, "trial")}.`,
    hint: "Lower --runs, or take fewer tasks with --count.",
  });
}

async function armsOf(sandboxed: SandboxedProject, entrants: Entrant[]): Promise<Arm[]> {
  const arms: Arm[] = [];
  for (const { name, targets, agent } of entrants) arms.push(await sandboxed.armOf(name, targets, agent));
  return arms;
}

async function announce(services: TrialServices, design: Design, id: string, options: MeasureOptions): Promise<void> {
  const quote = await quoteBench(services.project, design, settingsOf(services.project, options), {
    ...options,
    workers: services.runner.slots,
  });
  services.onEvent({ type: "note", text: describeCost(quote) });
  const earlier = await services.runner.ownedBy(design.name);
  const name = `Bench ${id}${earlier.length > 0 ? ", resumed" : ""}`;
  services.onEvent({ type: "stage", name, trials: Math.max(0, quote.trials.length - earlier.filter(isScored).length) });
}

function stampOf(arm: Arm, role: BenchArm["role"], { arms: [baseline = arm] }: Design, { redact }: Host): BenchArm {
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
