import { needsJudge } from "../../checks/grade.ts";
import { type CommandOutput, EXIT } from "../../cli/perform.ts";
import type { AgentSpec } from "../../domain/agent.ts";
import { digestOfJson } from "../../domain/digest.ts";
import { messageOf, UserError } from "../../domain/errors.ts";
import type { Host, Project } from "../../domain/project.ts";
import type { PinnedTask } from "../../domain/task.ts";
import type { TrialResult } from "../../domain/trial.ts";
import { dollars, duration, plural } from "../../domain/words.ts";
import { type Called, checkDollarCap, checkKey, checkPrice } from "../../gateway/access.ts";
import { priceOf } from "../../gateway/prices.ts";
import {
  type Checkup,
  checkAgent,
  checkProposer,
  checkReach,
  checkTargets,
  fail,
  isProblem,
  ok,
  skip,
  warn,
} from "../../loop/checkups.ts";
import { withServices } from "../../runner/services.ts";
import { NEVER_RAN } from "../../runner/unusable.ts";
import { projectModels } from "../../runner/variables.ts";
import { layoutOf } from "../../store/layout.ts";
import { shortId, withHome } from "../../store/run.ts";
import { readSpend } from "../../store/spend.ts";
import { CheckSkipped, type DoctorOptions, ProjectParts } from "./parts.ts";
import { checkNoSkillArm, checkTasks, checkTools } from "./tasks.ts";

/** Makes every check, whatever the others found. Without `live`, nothing is sent to a provider. */
export async function doctor(project: Project, host: Host, options: DoctorOptions): Promise<CommandOutput> {
  const parts = new ProjectParts(project, host, options);
  const checks: NamedCheckup[] = [];
  for (const [name, check] of Object.entries(CHECKS)) {
    if (name === "live" && !options.live) continue;
    checks.push({ name, ...(await check(parts).catch(fromError)) });
    options.signal.throwIfAborted();
  }
  const ok = checks.every(({ status }) => status !== "fail");
  return { result: { ok, checks }, text: describeChecks(checks, ok), exitCode: ok ? EXIT.done : EXIT.couldNotRun };
}

type NamedCheckup = Checkup & { name: string };

function describeChecks(checks: NamedCheckup[], ok: boolean): string {
  const count = (status: Checkup["status"]): number => checks.filter((check) => check.status === status).length;
  const lines = checks.map((check) => {
    const head = `${(check.status === "fail" ? "FAIL" : check.status).padEnd(6)}${check.name.padEnd(10)}`;
    const text = isProblem(check) ? `${check.message.trim()}\nFix: ${check.fix}` : check.message;
    return head + text.replaceAll("\n", `\n${" ".repeat(head.length)}`);
  });
  const warnings = count("warn") > 0 ? `, with ${plural(count("warn"), "warning")}` : "";
  const isLive = checks.some(({ name }) => name === "live");
  const next = isLive ? "Next: evolve plan" : "Next: evolve plan, or evolve doctor --live for one small paid trial";
  const summary = ok ? `No check failed${warnings}.\n${next}` : `${plural(count("fail"), "check")} failed${warnings}.`;
  return [...lines, "", summary].join("\n");
}

function fromError(error: unknown): Checkup {
  if (error instanceof CheckSkipped) return skip(error.message);
  if (error instanceof UserError) return fail(error.message, error.hint);
  return fail(
    messageOf(error),
    "Correct that cause. If it is a setup script, docs/environments.md says what it may use.",
  );
}

/** In the order in which they are made and shown. One that throws has failed. */
const CHECKS: Record<string, (parts: ProjectParts) => Promise<Checkup>> = {
  async sandbox({ sandboxed, project, options }) {
    const described = await (await sandboxed()).sandbox.describe(project.config.environment);
    if (!options.unsafeNoSandbox) return ok(`Programs run in it: ${described}.`);
    return warn("There is none, so agents can read the answers and your files.", "Leave out --unsafe-no-sandbox.");
  },
  async agent({ firstRequest }) {
    const { arm, run } = await firstRequest();
    return checkAgent(arm, run);
  },
  proposer: async ({ workingSandbox, targets, options }) =>
    checkProposer(await workingSandbox(), await targets(), options.signal),
  key: (parts) =>
    eachModel(parts, async (model) => {
      const endpoint = await checkKey(model, parts.host.env);
      if (!endpoint) return `${model.model} needs none.`;
      const { key, base, headers } = endpoint;
      const state = key && `${key.variable} ${key.isCommand ? "prints a key" : "is set"}, for ${base.host}.`;
      const names = Object.keys(headers).join(", ");
      return `${state ?? `${base.host} is called without one.`}${names && ` Further headers: ${names}.`}`;
    }),
  price: (parts) =>
    eachModel(parts, async (model) => {
      await checkPrice(model, limitsOf(parts));
      const price = await priceOf(model, parts.project.config.prices);
      if (!price) return `${model.model} has none, so its cost is unknown.`;
      const cached = `Cached input costs ${dollars(price.cacheRead)}.`;
      return `${model.model}: ${dollars(price.input)} in and ${dollars(price.output)} out, per million tokens. ${cached}`;
    }),
  budget: checkBudget,
  targets: async ({ tree, project }) => checkTargets(await tree(), project.config.repo),
  async reach({ readableTree, workingAgent }) {
    const { run } = await workingAgent();
    return checkReach(await readableTree(), run.exposure, run.cutAt);
  },
  "no-skill": checkNoSkillArm,
  tools: checkTools,
  corpus: checkTasks,
  live: checkLive,
};

async function checkBudget(parts: ProjectParts): Promise<Checkup> {
  const limits = limitsOf(parts);
  const { usd, monthlyUsd, trials, hours } = limits.budget;
  for (const model of await modelsOf(parts)) await checkDollarCap(model, limits);
  const caps = [usd && dollars(usd), plural(trials, "trial"), hours && duration(hours * 3600)];
  const run = `A run stops at ${caps.filter(Boolean).join(" or ")}.`;
  if (monthlyUsd === undefined) return ok(run);
  const { monthUsd } = await readSpend(layoutOf(parts.project.home).spend, new Date());
  const month = `This month has used ${dollars(monthUsd)} of ${dollars(monthlyUsd)}.`;
  return monthUsd < monthlyUsd ? ok(`${run} ${month}`) : fail(month, "Raise budget.monthlyUsd, or wait for the next.");
}

function limitsOf({ project: { config }, options }: ProjectParts) {
  const budget = { ...config.budget, usd: options.budget ?? config.budget.usd };
  return { prices: config.prices, caps: config.caps, budget };
}

async function modelsOf({ project, tasks }: ProjectParts): Promise<Called[]> {
  const isJudged = (await tasks()).some(({ checks }) => needsJudge(checks));
  return projectModels({ ...project.config, ...(!isJudged && { judge: undefined }) });
}

/** Names every model's problem, where a run would stop at the first. */
async function eachModel(parts: ProjectParts, check: (model: Called) => Promise<string>): Promise<Checkup> {
  const caught = (error: unknown) => (error instanceof UserError ? error : Promise.reject(error));
  const found = await Promise.all((await modelsOf(parts)).map((model) => check(model).catch(caught)));
  const errors = found.filter((each) => each instanceof UserError);
  const lines = (texts: string[]): string => [...new Set(texts)].join("\n");
  if (errors.length === 0) return ok(lines(found.map(String)));
  return fail(lines(errors.map(({ message }) => message)), lines(errors.map(({ hint }) => hint)));
}

const LIVE_CAPS = { usd: 1, turns: 8, seconds: 300 };

/** One small trial, under the budget. It belongs to no task of the corpus, so it is never history or evidence. */
async function checkLive({ project, host, options, workingAgent, sample }: ProjectParts): Promise<Checkup> {
  const { arm } = await workingAgent();
  const task = smallTask(await sample(), arm.agent);
  const run = `doctor-${shortId()}`;
  const purpose = { ...options, run, workers: 1, agents: [arm.agent], tasks: [task] };
  return withHome(project.home, () =>
    withServices(project, host, purpose, async ({ runner, simulated }) => {
      const shortfall = runner.shortfall(1);
      if (shortfall) return fail(`No trial can start: ${shortfall}.`, "Raise that cap.");
      const [trial] = await Promise.all(runner.start([runner.jobOf({ owner: run, stage: "live" }, "live", task, arm)]));
      return checkupOf(trial as TrialResult, simulated);
    }),
  );
}

/** A real start state, with work that takes a turn or two. */
function smallTask(start: PinnedTask, { tools }: AgentSpec): PinnedTask {
  const work =
    tools === false
      ? { prompt: "Answer with the one word: ready", checks: [{ answer: "ready" }] }
      : {
          prompt: "Run `echo ready > evolve-doctor.txt` in the top folder, and do nothing else.",
          checks: [{ run: "grep -q ready evolve-doctor.txt" }],
        };
  const digest = digestOfJson([start.digest, work]);
  return { ...start, ...work, id: "doctor", digest, split: "train", hidden: [], caps: LIVE_CAPS };
}

function checkupOf({ outcome, usage, seconds }: TrialResult, simulated: boolean): Checkup {
  if (outcome.kind === "fault") return fail(outcome.message, "Correct that, and run `evolve doctor --live` again.");
  if (outcome.kind === "stopped") return fail("The budget ran out before one small trial ended.", "Raise the budget.");
  if (NEVER_RAN.includes(outcome.exitCode ?? 0))
    return fail(`The agent exited with ${outcome.exitCode}.`, "Put the program that it lacks in the sandbox.");
  if (!usage.turns) return ok(`One trial ran to its end in ${duration(seconds)}. It called no model.`);
  const cost = usage.usd === undefined ? "an unknown cost" : dollars(usage.usd);
  const took = `${plural(usage.turns, "turn")}, ${duration(seconds)} and ${cost}`;
  if (simulated) return ok(`One trial of the simulated model ran to its end. It took ${took}.`);
  if (outcome.score === 1) return ok(`One small trial passed. It took ${took}.`);
  const how = outcome.cap ? `ran into the small trial's cap on ${outcome.cap}` : "did not do as it was asked";
  return warn(`The model answered (${took}), but ${how}.`, "Check that this model can use the agent's tools.");
}
