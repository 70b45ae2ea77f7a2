import { type Arm, armDigest } from "../../domain/arm.ts";
import { type FrozenTest, redacted, stampOf } from "../../domain/generation.ts";
import { overlayBetween } from "../../domain/overlay.ts";
import type { Policy } from "../../domain/policy.ts";
import { seedFrom } from "../../domain/random.ts";
import { skillsIn } from "../../domain/skills.ts";
import type { PinnedTask, Task } from "../../domain/task.ts";
import type { ScoredTrial } from "../../domain/trial.ts";
import type { WinGround } from "../../domain/verdict.ts";
import { type ChainLink, type GateTask, gateSetupSchema } from "../../domain/verdict.ts";
import type { HoldoutUse } from "../../gate/campaign.ts";
import { GATE_VERSION } from "../../gate/gate.ts";
import type { TrialServices } from "../../runner/services.ts";
import { observationOf } from "./observe.ts";

export const HISTORY_TRIALS = 20;

export interface TestTerms extends HoldoutUse {
  arms: Record<"incumbent" | "candidate", Arm>;
  tasks: PinnedTask[];
  /** The tasks as they are stated. */
  corpus: Task[];
  changed: string[];
  chain: ChainLink[];
  policy: Policy;
  aim?: WinGround;
}

/** Fixes a test's tasks, history, policy and seed before its first trial. */
export async function freezeTest(
  { runner, sandbox, host, project }: Pick<TrialServices, "runner" | "sandbox" | "host" | "project">,
  { arms, tasks, corpus, changed, chain, judged, risk, policy, aim }: TestTerms,
): Promise<FrozenTest> {
  const { config } = project;
  const history = await runner.history(armDigest(arms.incumbent), tasks, policy.historyDays);
  const seed = seedFrom(`${armDigest(arms.incumbent)} ${armDigest(arms.candidate)} ${judged}`);
  const sandboxes = await Promise.all(tasks.map(({ environment }) => sandbox.describe(environment)));
  const refs = new Map(corpus.map(({ id, commit }) => [id, commit?.ref]));
  return {
    schemaVersion: 1,
    gateVersion: GATE_VERSION,
    setup: gateSetupSchema.parse({
      tasks: gateTasksOf(tasks, history, policy),
      seed,
      policy,
      changed,
      chain,
      aim,
    }),
    agent: stampOf(arms.incumbent, host.redact),
    ...(config.judge && { judge: { model: config.judge.model } }),
    skillFiles: filesOfChangedSkills(arms),
    tasks: tasks.map(({ id, digest, bindings, commit, checks }, index) => ({
      id,
      digest,
      bindings,
      ...(commit && { commit: commit.id, ref: refs.get(id) }),
      rules: checks.flatMap((check, at) => (check.rule ? { at, check: redacted(check, host.redact) } : [])),
      sandbox: sandboxes[index] as string,
    })),
    judged,
    risk,
  };
}

function filesOfChangedSkills({ incumbent, candidate }: TestTerms["arms"]): FrozenTest["skillFiles"] {
  const skills = skillsIn(incumbent.targets);
  const skillAt = (path: string) => skills.find(({ prefix }) => path.startsWith(prefix));
  const changed = new Set(Object.keys(overlayBetween(incumbent.targets, candidate.targets)).map(skillAt));
  const files = incumbent.skillFiles?.filter(({ path }) => skillAt(path) && changed.has(skillAt(path))) ?? [];
  return Object.fromEntries(files.map(({ path, digest }) => [path, digest]));
}

/** The tasks as the gate sees them. Failures are history as much as passes are. */
export function gateTasksOf(tasks: PinnedTask[], history: Map<string, ScoredTrial[]>, policy: Policy): GateTask[] {
  return tasks.map(({ id, critical, tags }) => ({
    id,
    history: (history.get(id) ?? []).slice(-HISTORY_TRIALS).map((trial) => observationOf(trial, policy)),
    critical,
    tags,
  }));
}
