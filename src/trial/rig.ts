import { modelsOf } from "../agents/version.ts";
import { needsJudge } from "../checks/grade.ts";
import { serveSimulatedModel } from "../demo/server.ts";
import { type AgentSpec, stepsOf } from "../domain/agent.ts";
import { type Arm, armDigest } from "../domain/arm.ts";
import type { Budget } from "../domain/budget.ts";
import { digestOfJson } from "../domain/digest.ts";
import { UserError } from "../domain/errors.ts";
import type { OnEvent } from "../domain/events.ts";
import type { Host } from "../domain/host.ts";
import type { Model } from "../domain/model.ts";
import type { Project } from "../domain/project.ts";
import type { PinnedTask } from "../domain/task.ts";
import type { ScoredTrial, TrialJob } from "../domain/trial.ts";
import { checkAccess } from "../gateway/access.ts";
import { describeThrottle, openGateway } from "../gateway/gateway.ts";
import type { Gateway } from "../gateway/session.ts";
import { type Blobs, openBlobs } from "../store/blobs.ts";
import { concealedPaths, layoutOf } from "../store/layout.ts";
import { type Ledger, openLedger } from "../store/ledger.ts";
import { openTrialStore, scoredByTask, type TrialStore } from "../store/trials.ts";
import { openLocalPool } from "./pool.ts";
import { openQueue } from "./queue/executor.ts";
import { openSite, type Site } from "./site.ts";
import { type Supervisor, supervise } from "./supervisor.ts";
import { Tracker } from "./tracker.ts";

export interface RigOptions {
  workers?: number;
  /** Dollars for this run, in place of `budget.usd`. */
  budget?: number;
  /** The URL of a Redis server. Trials then run on its workers. */
  queue?: string;
  /** With `queue`: s3://bucket/prefix, or a shared folder. */
  store?: string;
  unsafeNoSandbox?: boolean;
  signal?: AbortSignal;
  onEvent?: OnEvent;
}

/** What a rig will be used for, so that it can refuse before anything is spent. */
export interface Purpose {
  /** The id under which the budget is counted. */
  run: string;
  agents: AgentSpec[];
  tasks: PinnedTask[];
  /** Further models that are called through the gateway. */
  models?: Model[];
}

/** All that runs paid trials for one run, wired together. */
export interface Rig extends Site {
  gateway: Gateway;
  ledger: Ledger;
  budget: Budget;
  blobs: Blobs;
  trials: TrialStore;
  supervisor: Supervisor;
  /** Whether any model is simulated, which every record and report must then say. */
  simulated: boolean;
  onEvent: OnEvent;
  /** The same name, task and arm give the same id, by which a later process finds the result. */
  jobOf(name: string, task: PinnedTask, arm: Arm): TrialJob;
  /** By task id: see `scoredByTask`. */
  scoredTrials(arm: Arm, tasks: PinnedTask[], days: number): Promise<Map<string, ScoredTrial[]>>;
}

/** Opens a rig for `work`, and closes each part afterwards, the last first. The caller holds the home's lock. */
export async function withRig<Result>(
  project: Project,
  host: Host,
  options: RigOptions & Purpose,
  work: (rig: Rig) => Promise<Result>,
): Promise<Result> {
  const opened: { close(): unknown }[] = [];
  const own: Own = (part) => {
    opened.unshift(part);
    return part;
  };
  // After a failure, such as a full disk, closing only fails for the same cause.
  let level: "debug" | "warn" = "debug";
  try {
    const result = await work(await openRig(project, host, options, own));
    level = "warn";
    return result;
  } finally {
    for (const part of opened) {
      await Promise.resolve(part.close()).catch((err) => host.log[level]({ err }, "close failed"));
    }
  }
}

type Own = <Part extends { close(): unknown }>(part: Part) => Part;

async function openRig(project: Project, host: Host, options: RigOptions & Purpose, own: Own): Promise<Rig> {
  const { home, config } = project;
  const { run, signal = new AbortController().signal, onEvent: listener = () => {} } = options;
  if (options.store && !options.queue) {
    throw new UserError({ code: "no-queue", message: "--store serves workers alone.", hint: "Pass --queue too." });
  }
  const budget = { ...config.budget, usd: options.budget ?? config.budget.usd };
  const site = await openSite(project, host, options);
  const models = [
    ...options.agents.flatMap(modelsWithKinds),
    ...judgeFor(project, options.tasks),
    ...(options.models ?? []),
  ];
  const { prices, caps } = config;
  await checkAccess(models, { env: options.queue ? undefined : host.env, prices, budget, caps });
  const arms: Arm[] = [];
  for (const agent of options.agents) arms.push(await site.armOf("", {}, agent));
  for (const { environment } of options.tasks) await site.sandbox.describe(environment);

  const say = (text: string): void => onEvent({ type: "note", text });
  const simulated = models.some(({ provider }) => provider === "simulated");
  const layout = layoutOf(home);
  const ledger = own(await openLedger(layout.spend, { run, budget }));
  const { onEvent } = own(new Tracker({ home, budget, spent: () => ledger.spent(), onEvent: listener, log: host.log }));
  const gateway = own(
    await openGateway({
      host,
      prices,
      purse: ledger,
      simulatedUrl: simulated ? own(await serveSimulatedModel()).url : undefined,
      onThrottle: (throttle) => say(describeThrottle(throttle)),
    }),
  );
  const blobs = openBlobs(layout.blobs);
  const trials = own(openTrialStore(home));
  const { queue: url, store, workers: slots, tasks } = options;
  const parts = { host, sandbox: site.sandbox, blobs };
  const needs = { arms, tasks, models, prices, capped: ledger.capped, sandbox: site.sandboxOptions };
  const executor = own(
    url
      ? await openQueue({ ...parts, url, store, slots, folder: layout.queue, needs, ledger, trials, signal, say })
      : openLocalPool({ ...parts, gateway, slots: slots ?? config.workers }),
  );
  const supervisor = own(supervise({ executor, store: trials, ledger, budget, onEvent, signal }));
  const conceal = concealedPaths(project);
  return {
    ...site,
    ...{ gateway, ledger, budget, blobs, trials, supervisor, simulated, onEvent },
    jobOf(name, task, arm) {
      const id = `${name}-${digestOfJson([task.id, task.digest, armDigest(arm)]).slice(0, 10)}`;
      return { id, task, arm, targetGlobs: config.targets, conceal, judge: config.judge };
    },
    async scoredTrials(arm, tasks, days) {
      return scoredByTask((await trials.ofArm(armDigest(arm))).values(), tasks, days);
    },
  };
}

/** `checkAccess` asks less of a `command`, which may call no model at all. */
export function modelsWithKinds(agent: AgentSpec): (Model & { kind: string })[] {
  return stepsOf(agent).flatMap((step) => modelsOf(step.agent).map((model) => ({ ...model, kind: step.agent.kind })));
}

export function judgeFor({ config, configFile }: Project, tasks: PinnedTask[]): Model[] {
  const judged = tasks.find(({ checks }) => needsJudge(checks));
  if (!judged) return [];
  if (config.judge) return [config.judge];
  throw new UserError({
    code: "no-judge",
    message: `The task ${judged.id} has a rubric, and no model is named to judge it.`,
    hint: `Add \`judge: { model: ... }\` to ${configFile}.`,
  });
}
