import { median } from "simple-statistics";
import { failureOf, loadedSkills } from "../domain/failure.ts";
import { tallyRules } from "../domain/house-rules.ts";
import { isScored, type ScoredTrial, type TrialResult } from "../domain/trial.ts";
import { checkComplaints } from "../evidence/causes.ts";
import type { BenchArm, Diagnosis, FailureTotal, Measurement, SkillUse } from "./result.ts";
import type { BlockRow } from "./table.ts";

interface SkillTrial {
  trial: ScoredTrial;
  loaded: string[];
  /** The skill that the task needs, if the arm has it. */
  expected?: string;
}

/** What an arm's trials failed, and what became of its skills. */
export function diagnose(arm: BenchArm, rows: BlockRow[], { tasks, trials }: Measurement): Diagnosis {
  const own = rows.flatMap(({ arms }) => arms.get(arm.name)?.trial ?? []);
  // A plugin's skill is no target, so a skill that any trial loaded counts too.
  const skills = new Set([...(arm.skills ?? []), ...own.flatMap(loadedSkills)]);
  const expectedOf = new Map(tasks.map(({ id, skill }) => [id, skill && skills.has(skill) ? skill : undefined]));
  const seen = own.map((trial) => ({ trial, loaded: loadedSkills(trial), expected: expectedOf.get(trial.task) }));
  const failures: Diagnosis["failures"] = {};
  for (const { trial, expected } of seen) {
    const failure = failureOf(trial, expected);
    if (failure) failures[failure] = (failures[failure] ?? 0) + 1;
  }
  // Of an agent that calls no model and reports no skill, it is unknown what it read.
  const watched = seen.filter(({ trial }) => trial.exposure || trial.skills.length > 0);
  return {
    arm: arm.name,
    failures,
    failed: totalsOf(seen, sharedChecks(trials)),
    faults: trials.filter((trial) => trial.arm === arm.name && trial.outcome.kind === "fault").length,
    skills: watched.length > 0 ? [...skills].sort().map((name) => useOf(name, watched)) : [],
    rules: tallyRules(own),
  };
}

/** The most frequent first. A trial counts once for each thing that it failed. */
function totalsOf(seen: SkillTrial[], shared: Set<string>): FailureTotal[] {
  const totals = new Map<string, FailureTotal>();
  for (const one of seen) {
    const example = { task: one.trial.task, trial: one.trial.id };
    for (const [key, failed] of new Map(failedIn(one, shared).map((failed) => [keyOf(failed), failed]))) {
      const total = totals.get(key) ?? { ...failed, trials: 0, example };
      totals.set(key, { ...total, trials: total.trials + 1 });
    }
  }
  return [...totals.values()].sort((a, b) => b.trials - a.trials);
}

type Failed = Pick<FailureTotal, "kind" | "name" | "key">;

export const keyOf = ({ kind, name, key = name }: Failed): string => `${kind} ${key}`;

/** The names of the checks that several tasks have. */
function sharedChecks(trials: TrialResult[]): Set<string> {
  const [firstTask, shared] = [new Map<string, string>(), new Set<string>()];
  for (const { task, outcome } of trials.filter(isScored)) {
    for (const { name } of outcome.checks) {
      if (!firstTask.has(name)) firstTask.set(name, task);
      else if (firstTask.get(name) !== task) shared.add(name);
    }
  }
  return shared;
}

/** Only what was observed. That a skill had loaded does not show that it covers what went wrong. */
function failedIn({ trial, expected = "" }: SkillTrial, shared: Set<string>): Failed[] {
  const { cap, exitCode, checks } = trial.outcome;
  const failure = failureOf(trial, expected);
  if (!failure) return [];
  if (cap) return [{ kind: "cap", name: cap }];
  const failed: Failed[] = [];
  for (const check of checks.filter(({ score, advisory }) => score < 1 && !advisory)) {
    const { name, rule } = check;
    const complaints = rule ? [] : checkComplaints(check);
    // Where each task has a check of its own, only what the checks say adds up across tasks.
    if (complaints.length === 0 || shared.has(name)) failed.push({ kind: rule ? "rule" : "check", name });
    for (const { key, cause, general = cause } of complaints) failed.push({ kind: "message", name: general, key });
  }
  if (exitCode) failed.push({ kind: "exit", name: String(exitCode) });
  if (failure !== "check") failed.push({ kind: "skill", name: expected });
  return failed;
}

function useOf(name: string, seen: SkillTrial[]): SkillUse {
  const tally = (some: SkillTrial[]) => ({
    trials: some.length,
    passed: some.filter(({ trial }) => trial.outcome.score === 1).length,
  });
  const wanting = seen.filter(({ expected }) => expected === name);
  // A skill that the agent was handed at the start is in no tool call.
  const waits = wanting
    .filter(({ loaded }) => loaded.includes(name))
    .map(({ trial }) => trial.skills.find((skill) => skill.name === name)?.after ?? 0);
  return {
    name,
    loaded: tally(seen.filter(({ loaded }) => loaded.includes(name))),
    notLoaded: tally(seen.filter(({ loaded }) => !loaded.includes(name))),
    expected: { trials: wanting.length, reached: waits.length, ...(waits.length > 0 && { after: median(waits) }) },
  };
}
