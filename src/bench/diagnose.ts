import { median } from "simple-statistics";
import { failureOf, loadedSkills } from "../domain/failure.ts";
import { tallyRules } from "../domain/house-rules.ts";
import type { ScoredTrial } from "../domain/trial.ts";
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
    failed: totalsOf(seen),
    faults: trials.filter((trial) => trial.arm === arm.name && trial.outcome.kind === "fault").length,
    skills: watched.length > 0 ? [...skills].sort().map((name) => useOf(name, watched)) : [],
    rules: tallyRules(own),
  };
}

/** The most frequent first. A trial counts once for each thing that it failed. */
function totalsOf(seen: SkillTrial[]): FailureTotal[] {
  const totals = new Map<string, FailureTotal>();
  for (const one of seen) {
    const example = { task: one.trial.task, trial: one.trial.id };
    for (const [key, failed] of new Map(failedIn(one).map((failed) => [`${failed.kind} ${failed.name}`, failed]))) {
      const total = totals.get(key) ?? { ...failed, trials: 0, example };
      totals.set(key, { ...total, trials: total.trials + 1 });
    }
  }
  return [...totals.values()].sort((a, b) => b.trials - a.trials);
}

/** Only what was observed. That a skill had loaded does not show that it covers what went wrong. */
function failedIn({ trial, expected = "" }: SkillTrial): Pick<FailureTotal, "kind" | "name">[] {
  const { cap, exitCode, checks } = trial.outcome;
  const failure = failureOf(trial, expected);
  if (!failure) return [];
  if (cap) return [{ kind: "cap", name: cap }];
  return [
    ...checks
      .filter(({ score, advisory }) => score < 1 && !advisory)
      .map(({ name, rule }) => ({ kind: rule ? ("rule" as const) : ("check" as const), name })),
    ...(exitCode ? [{ kind: "exit" as const, name: String(exitCode) }] : []),
    ...(failure === "check" ? [] : [{ kind: "skill" as const, name: expected }]),
  ];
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
