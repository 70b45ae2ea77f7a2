import { sum } from "simple-statistics";
import type { Overlay } from "../domain/overlay.ts";
import type { Targets } from "../domain/targets.ts";
import type { PinnedTask } from "../domain/task.ts";
import { mergeOverlays } from "./merge.ts";
import { type Finisher, promiseOf, type Runner } from "./race.ts";
import { lossOf, type Track } from "./track.ts";

export interface Team<Entry extends Runner> {
  overlay: Overlay;
  members: Entry[];
}

export interface Lineup {
  targets: Targets;
  /** Whether a combination still meets the rules for an overlay. */
  allows(overlay: Overlay): Promise<boolean>;
}

/**
 * Chooses by the gain over the whole track: all finishers together or the best alone, or the others if the best does
 * harm. `spare` are those that were left out and have not been shown to be useless.
 */
export async function pickTeam<Entry extends Runner>(
  track: Track,
  finishers: Finisher<Entry>[],
  lineup: Lineup,
): Promise<{ team?: Team<Entry>; spare: Entry[] }> {
  const [best, ...others] = finishers;
  if (!best) return { spare: [] };
  const refuted = new Set<Entry>();
  const measure = async (members: Finisher<Entry>[]) => {
    const team = await combine(members, lineup);
    const gain = await gainOf(team.overlay, track);
    if (gain <= 0 && team.members.length === 1) refuted.add(team.members[0] as Entry);
    return { team, gain };
  };

  let chosen = await measure(finishers);
  if (chosen.team.members.length > 1 && chosen.gain <= promiseOf(best)) {
    const alone = await measure([best]);
    if (alone.gain >= chosen.gain) chosen = alone;
  }
  if (chosen.gain <= 0 && others.length > 0) chosen = await measure(others);
  const team = chosen.gain > 0 ? chosen.team : undefined;
  const spare = finishers
    .map(({ runner }) => runner)
    .filter((one) => !refuted.has(one) && !team?.members.includes(one));
  return { team, spare };
}

/** The first finisher, with each other that fixed a further task and that can be merged into it. */
async function combine<Entry extends Runner>(finishers: Finisher<Entry>[], { targets, allows }: Lineup) {
  let team: Team<Entry> = { overlay: {}, members: [] };
  const fixed = new Set<PinnedTask>();
  for (const { runner, tasks, gains } of finishers) {
    const further = tasks.filter((task, at) => (gains[at] ?? 0) > 0 && !fixed.has(task));
    const overlay = further.length > 0 && mergeOverlays(targets, team.overlay, runner.overlay);
    if (!overlay || (team.members.length > 0 && !(await allows(overlay)))) continue;
    team = { overlay, members: [...team.members, runner] };
    for (const task of further) fixed.add(task);
  }
  return team;
}

/** A task that passed can only be lost, so those come last and are skipped once the gain is gone. */
async function gainOf(overlay: Overlay, track: Track): Promise<number> {
  const won = sum(await track.gains(track.failing.map((task) => [overlay, task])));
  return Math.max(0, won - (await lossOf(overlay, track, (loss) => loss >= won)));
}
