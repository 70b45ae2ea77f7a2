import type { AgentSpec } from "../../domain/agent.ts";
import { digestOfJson } from "../../domain/digest.ts";
import type { PinnedTask } from "../../domain/task.ts";
import type { TrialResult } from "../../domain/trial.ts";
import { dollars, duration, plural } from "../../domain/words.ts";
import { type Checkup, fail, ok, warn } from "../../loop/checkups.ts";
import { withServices } from "../../runner/services.ts";
import { NEVER_RAN } from "../../runner/unusable.ts";
import { shortId, withHome } from "../../store/run.ts";
import type { ProjectParts } from "./parts.ts";

const CAPS = { usd: 1, turns: 8, seconds: 300 };

/** One small trial, under the budget. It belongs to no task of the corpus, so it is never history or evidence. */
export async function checkLive({ project, host, options, workingAgent, sample }: ProjectParts): Promise<Checkup> {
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
  return { ...start, ...work, id: "doctor", digest, split: "train", hidden: [], caps: CAPS };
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
