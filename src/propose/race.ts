import { mean, sum } from "simple-statistics";
import type { Arm } from "../domain/arm.ts";
import { type Overlay, withOverlay } from "../domain/overlay.ts";
import type { PinnedTask } from "../domain/task.ts";
import type { Rig } from "../trial/rig.ts";
import { mergeOverlays } from "./merge.ts";

export interface Runner {
  overlay: Overlay;
  /** The ids of the train tasks that it claims to fix. */
  claims: string[];
}

export interface Course {
  uid: string;
  incumbent: Arm;
  train: PinnedTask[];
  /** Whether a combination still meets the rules for an overlay. */
  allows(overlay: Overlay): Promise<boolean>;
}

/** Races candidates on train tasks. The best wins, with each other that helps and that combines with it. */
export async function race<Entry extends Runner>(
  rig: Rig,
  runners: Entry[],
  { uid, incumbent, train, allows }: Course,
): Promise<{ overlay: Overlay; winners: Entry[] } | undefined> {
  const history = await rig.scoredTrials(incumbent, train, rig.project.config.evidence.keepDays);
  const before = (task: PinnedTask): number => mean(history.get(task.id)?.map(({ outcome }) => outcome.score) ?? [1]);
  const failing = train.filter((task) => before(task) < 1);
  const gainOn = async (overlay: Overlay, tasks: PinnedTask[]): Promise<number> => {
    const arm = { ...incumbent, name: "race", targets: withOverlay(incumbent.targets, overlay) };
    const trials = await rig.supervisor.completeAll(tasks.map((task) => rig.jobOf(`${uid}-race`, task, arm)));
    return sum(trials.map(({ outcome }) => outcome.score)) - sum(tasks.map(before));
  };
  const tasksOf = ({ claims }: Runner): PinnedTask[] => {
    const claimed = failing.filter(({ id }) => claims.includes(id));
    return (claimed.length > 0 ? claimed : failing).slice(0, rig.project.config.race.tasks);
  };
  // With no failure to fix, the aim is a lower cost, which a few trials cannot rank.
  if (failing.length === 0) return runners[0] && { overlay: runners[0].overlay, winners: [runners[0]] };

  rig.onEvent({ type: "stage", name: "race", trials: sum(runners.map((runner) => tasksOf(runner).length)) });
  const results = await Promise.all(
    runners.map(async (runner) => ({ runner, gain: await gainOn(runner.overlay, tasksOf(runner)) })),
  );
  const [best, ...others] = results.filter(({ gain }) => gain > 0).sort((a, b) => b.gain - a.gain);
  if (!best) return undefined;

  const alone = { overlay: best.runner.overlay, winners: [best.runner] };
  let team = alone;
  for (const { runner } of others) {
    const overlay = mergeOverlays(incumbent.targets, team.overlay, runner.overlay);
    if (overlay && (await allows(overlay))) team = { overlay, winners: [...team.winners, runner] };
  }
  if (team === alone) return alone;
  const together = await gainOn(team.overlay, [...new Set(team.winners.flatMap(tasksOf))]);
  return together > best.gain ? team : alone;
}
