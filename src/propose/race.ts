import { sum } from "simple-statistics";
import type { Overlay } from "../domain/overlay.ts";
import type { PinnedTask } from "../domain/task.ts";
import type { Track } from "./track.ts";

export interface Runner {
  overlay: Overlay;
  /** The ids of the train tasks that it claims to fix. */
  claims: string[];
  /** The length of its diff. The smaller edit wins a tie. */
  size: number;
}

export interface Finisher<Entry extends Runner> {
  runner: Entry;
  /** The failing tasks that it claims, and its gain on the first of them. */
  tasks: PinnedTask[];
  gains: number[];
}

/** A runner this many passes behind a rival is out. */
const LEAD = 2;

/**
 * Runs heats of one task a runner, at most `heats`. Runners that claim the same task are rivals. One stops when it is
 * out, or when it has helped and has no rival left. Gives those that helped, the most promising first.
 */
export async function race<Entry extends Runner>(
  track: Track,
  runners: Entry[],
  heats: number,
): Promise<Finisher<Entry>[]> {
  let field = runners.map((runner): Finisher<Entry> => ({ runner, tasks: claimedBy(runner, track), gains: [] }));
  const rivalsOf = (one: Finisher<Entry>): Finisher<Entry>[] =>
    field.filter((other) => other !== one && other.tasks.some((task) => one.tasks.includes(task)));
  const isOut = (one: Finisher<Entry>): boolean => {
    const rivals = rivalsOf(one);
    const chances = Math.min(rivals.length > 0 ? heats / 2 : heats, one.tasks.length);
    const gain = sum(one.gains);
    return (gain <= 0 && one.gains.length >= chances) || rivals.some((rival) => sum(rival.gains) - gain >= LEAD);
  };

  for (let heat = 0; heat < heats; heat++) {
    const running = field.filter(
      (one) =>
        one.gains.length === heat && heat < one.tasks.length && (sum(one.gains) <= 0 || rivalsOf(one).length > 0),
    );
    const gains = await track.gains(running.map(({ runner, tasks }) => [runner.overlay, tasks[heat] as PinnedTask]));
    for (const [at, one] of running.entries()) one.gains.push(gains[at] ?? 0);
    field = field.filter((one) => !isOut(one));
  }
  return field.sort((a, b) => promiseOf(b) - promiseOf(a) || a.runner.size - b.runner.size);
}

function claimedBy({ claims }: Runner, { failing }: Track): PinnedTask[] {
  const claimed = failing.filter(({ id }) => claims.includes(id));
  return claimed.length > 0 ? claimed : failing;
}

/** The gain over all its tasks, if the rest go as the first did. */
export const promiseOf = ({ tasks, gains }: Finisher<Runner>): number => (tasks.length * sum(gains)) / gains.length;
