import { sum } from "simple-statistics";
import type { Overlay } from "../domain/overlay.ts";
import type { Targets } from "../domain/targets.ts";
import type { PinnedTask } from "../domain/task.ts";
import { mergeOverlays } from "./merge.ts";
import type { Finisher, Runner } from "./race.ts";
import type { Track } from "./track.ts";

export interface Team<Entry extends Runner> {
  overlay: Overlay;
  members: Entry[];
}

export interface Lineup {
  targets: Targets;
  /** Whether a combination still meets the rules for an overlay. */
  allows(overlay: Overlay): Promise<boolean>;
}

/** The race's best with each other that adds to it, or else the best alone. It must gain over the whole track. */
export async function pickTeam<Entry extends Runner>(
  track: Track,
  [best, ...others]: Finisher<Entry>[],
  { targets, allows }: Lineup,
): Promise<Team<Entry> | undefined> {
  if (!best) return undefined;
  const alone = { overlay: best.runner.overlay, members: [best.runner] };
  const fixed = new Set(fixedBy(best));
  let team = alone;
  for (const other of others) {
    if (fixedBy(other).every((task) => fixed.has(task))) continue;
    const overlay = mergeOverlays(targets, team.overlay, other.runner.overlay);
    if (!overlay || !(await allows(overlay))) continue;
    team = { overlay, members: [...team.members, other.runner] };
    for (const task of fixedBy(other)) fixed.add(task);
  }
  if (team !== alone && (await gainsMoreThan(sum(best.gains), team.overlay, track))) return team;
  return (await gainsMoreThan(0, alone.overlay, track)) ? alone : undefined;
}

const fixedBy = ({ tasks, gains }: Finisher<Runner>): PinnedTask[] => tasks.filter((_task, at) => (gains[at] ?? 0) > 0);

/** A task that passed can only be lost, so those come last and are skipped once the lead is gone. */
async function gainsMoreThan(bar: number, overlay: Overlay, track: Track): Promise<boolean> {
  const entries = (tasks: PinnedTask[]): [Overlay, PinnedTask][] => tasks.map((task) => [overlay, task]);
  const lead = sum(await track.gains(entries(track.failing))) - bar;
  const isLost = (losses: number[]): boolean => lead + sum(losses) <= 0;
  return !isLost(await track.gains(entries(track.passing), isLost));
}
