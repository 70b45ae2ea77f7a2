import { needsJudge } from "../checks/grade.ts";
import type { AgentSpec } from "../domain/agent.ts";
import type { Arm } from "../domain/arm.ts";
import type { Budget } from "../domain/budget.ts";
import { UserError } from "../domain/errors.ts";
import type { Model } from "../domain/model.ts";
import type { OnEvent } from "../domain/progress.ts";
import type { Host, Project } from "../domain/project.ts";
import type { PinnedTask } from "../domain/task.ts";
import { checkAccess } from "../gateway/access.ts";
import { describeThrottle, type Gateway, openGateway } from "../gateway/gateway.ts";
import { isSimulated } from "../gateway/providers.ts";
import { openQueue } from "../queue/driver.ts";
import { type Blobs, openBlobs } from "../store/blobs.ts";
import { concealedPaths, layoutOf } from "../store/layout.ts";
import { type Ledger, openLedger } from "../store/ledger.ts";
import { openTrialStore } from "../store/trials.ts";
import { openLocalPool } from "../trial/pool.ts";
import { openSandboxed, type SandboxedProject } from "../trial/sandboxed.ts";
import { TrialRunner } from "./runner.ts";
import { Tracker } from "./tracker.ts";
import { modelsWithKinds } from "./variables.ts";

export interface TrialOptions {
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

/** What the services will be used for, so that it can refuse before anything is spent. */
export interface Purpose {
  /** The id under which the budget is counted. */
  run: string;
  agents: AgentSpec[];
  tasks: PinnedTask[];
  /** Further models that are called through the gateway. */
  models?: Model[];
}

/** The parts that run paid trials, wired together for one run. A stage takes only those that it uses. */
export interface TrialServices extends SandboxedProject {
  runner: TrialRunner;
  gateway: Gateway;
  ledger: Ledger;
  budget: Budget;
  blobs: Blobs;
  /** Whether any model is simulated, which every record and report must then say. */
  simulated: boolean;
  onEvent: OnEvent;
}

/** Opens the services for `work`, and closes each part afterwards, the last first. The caller holds the home's lock. */
export async function withServices<Result>(
  project: Project,
  host: Host,
  options: TrialOptions & Purpose,
  work: (services: TrialServices) => Promise<Result>,
): Promise<Result> {
  const opened: { close(): unknown }[] = [];
  const own: Own = (part) => {
    opened.unshift(part);
    return part;
  };
  // After a failure, such as a full disk, closing only fails for the same cause.
  let level: "debug" | "warn" = "debug";
  try {
    const result = await work(await openServices(project, host, options, own));
    level = "warn";
    return result;
  } finally {
    for (const part of opened) {
      await Promise.resolve(part.close()).catch((err) => host.log[level]({ err }, "close failed"));
    }
  }
}

type Own = <Part extends { close(): unknown }>(part: Part) => Part;

async function openServices(
  project: Project,
  host: Host,
  options: TrialOptions & Purpose,
  own: Own,
): Promise<TrialServices> {
  const { home, config } = project;
  const { run, signal = new AbortController().signal, onEvent: listener = () => {} } = options;
  if (options.store && !options.queue) {
    throw new UserError({
      code: "no-queue",
      message: "--store is only for runs that use workers on other machines.",
      hint: "Pass --queue too.",
    });
  }
  const budget = { ...config.budget, usd: options.budget ?? config.budget.usd };
  const sandboxed = await openSandboxed(project, host, options);
  const models = [
    ...options.agents.flatMap(modelsWithKinds),
    ...judgeFor(project, options.tasks),
    ...(options.models ?? []),
  ];
  const { prices, caps } = config;
  await checkAccess(models, { env: options.queue ? undefined : host.env, prices, budget, caps });
  const arms: Arm[] = [];
  for (const agent of options.agents) arms.push(await sandboxed.armOf("", {}, agent));
  for (const { environment } of options.tasks) await sandboxed.sandbox.describe(environment);

  const say = (text: string): void => onEvent({ type: "note", text });
  const simulated = models.some(isSimulated);
  const layout = layoutOf(home);
  const ledger = own(await openLedger(layout.spend, { run, budget }));
  const { onEvent } = own(new Tracker({ home, budget, spent: () => ledger.spent(), onEvent: listener, log: host.log }));
  const gateway = own(
    await openGateway({
      host,
      prices,
      limiter: ledger,
      onThrottle: (throttle) => say(describeThrottle(throttle)),
    }),
  );
  const blobs = openBlobs(layout.blobs);
  const trials = own(openTrialStore(home));
  const { queue: url, store, workers: slots, tasks } = options;
  const parts = { host, sandbox: sandboxed.sandbox, blobs };
  const needs = { arms, tasks, models, prices, capped: ledger.capped, sandbox: sandboxed.sandboxOptions };
  const executor = own(
    url
      ? await openQueue({ ...parts, url, store, slots, folder: layout.queue, needs, ledger, trials, signal, say })
      : openLocalPool({ ...parts, gateway, slots: slots ?? config.workers }),
  );
  const setting = { targetGlobs: config.targets, conceal: concealedPaths(project), judge: config.judge };
  const runner = own(new TrialRunner({ executor, store: trials, ledger, budget, setting, onEvent, signal }));
  return { ...sandboxed, runner, gateway, ledger, budget, blobs, simulated, onEvent };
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
