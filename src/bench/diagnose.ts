import { median } from "simple-statistics";
import { failureOf, loadedSkills } from "../domain/failure.ts";
import { tallyRules } from "../domain/house-rules.ts";
import type { ScoredTrial } from "../domain/trial.ts";
import type { Diagnosis, Measurement, SkillUse } from "./result.ts";
import type { Row } from "./table.ts";

interface Seen {
  trial: ScoredTrial;
  loaded: string[];
  expected?: string;
}

/** Why an arm's trials failed, and what became of its skills. */
export function diagnose(arm: string, rows: Row[], { arms, tasks, trials }: Measurement): Diagnosis {
  const expectedOf = new Map(tasks.map(({ id, skill }) => [id, skill]));
  const seen = rows.flatMap(({ task, arms: trialsOf }): Seen[] => {
    const trial = trialsOf.get(arm)?.trial;
    return trial ? [{ trial, loaded: loadedSkills(trial), expected: expectedOf.get(task) }] : [];
  });
  const failures: Diagnosis["failures"] = {};
  for (const { trial, expected } of seen) {
    const failure = failureOf(trial, expected);
    if (failure) failures[failure] = (failures[failure] ?? 0) + 1;
  }
  // Of an agent that calls no model and reports no skill, it is unknown what it read.
  const watched = seen.filter(({ trial }) => trial.exposure || trial.skills.length > 0);
  const offered = arms.find(({ name }) => name === arm)?.skills ?? [];
  const names = watched.length > 0 ? [...new Set([...offered, ...watched.flatMap(({ loaded }) => loaded)])] : [];
  return {
    arm,
    failures,
    faults: trials.filter((trial) => trial.arm === arm && trial.outcome.kind === "fault").length,
    skills: names.sort().map((name) => useOf(name, watched)),
    rules: tallyRules(seen.map(({ trial }) => trial)),
  };
}

function useOf(name: string, seen: Seen[]): SkillUse {
  const tally = (some: Seen[]) => ({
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
