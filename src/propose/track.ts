import { mean, sum } from "simple-statistics";
import type { Arm } from "../domain/arm.ts";
import { type Overlay, withOverlay } from "../domain/overlay.ts";
import { seededRandom, shuffled } from "../domain/random.ts";
import { withoutNamesakes } from "../domain/skills.ts";
import type { PinnedTask } from "../domain/task.ts";
import { isScored, type TrialResult } from "../domain/trial.ts";
import { completeEach } from "../runner/blocks.ts";
import type { TrialServices } from "../runner/services.ts";

/** The train tasks that an arm has run, on which an overlay on that arm is set against it. */
export interface Track {
  failing: PinnedTask[];
  /** Those that an overlay has broken come first, since the next is likely to break them too. */
  passing: PinnedTask[];
  /** Each entry's score less the arm's on that task. It starts no more once `enough` holds of the gains so far. */
  gains(entries: [Overlay, PinnedTask][], enough?: (gains: number[]) => boolean): Promise<number[]>;
}

export interface Course {
  uid: string;
  /** The incumbent under the agent, and the tasks on which candidates race against it. */
  arm: Arm;
  train: PinnedTask[];
}

/** `seed` orders the failing tasks, so that two that nothing can fix do not lead every race. */
export async function openTrack(services: TrialServices, { uid, arm, train }: Course, seed: number): Promise<Track> {
  const history = await services.runner.history(arm, train, services.project.config.evidence.keepDays);
  const before = (id: string): number => mean(history.get(id)?.map(({ outcome }) => outcome.score) ?? [1]);
  // A task that faults on every try says nothing for or against an overlay.
  const gainsOf = (trials: TrialResult[]): number[] =>
    trials.map((trial) => (isScored(trial) ? trial.outcome.score - before(trial.task) : 0));
  const known = train.filter(({ id }) => history.has(id));
  const passing = known.filter(({ id }) => before(id) === 1);
  return {
    failing: shuffled(
      known.filter(({ id }) => before(id) < 1),
      seededRandom(seed),
    ),
    passing,
    async gains(entries, enough) {
      const jobs = entries.map(([overlay, task]) => {
        const [, racer] = withoutNamesakes([arm, { ...arm, name: "race", targets: withOverlay(arm.targets, overlay) }]);
        return { owner: uid, stage: "race", task, arms: [racer] };
      });
      const trials = await completeEach(services.runner, jobs, (ended) => enough?.(gainsOf(ended)) ?? false);
      const scoreOn = ({ id }: PinnedTask): number =>
        trials.filter(isScored).find(({ task }) => task === id)?.outcome.score ?? 1;
      passing.sort((a, b) => scoreOn(a) - scoreOn(b));
      return gainsOf(trials);
    },
  };
}

/** What an overlay loses on the passing tasks. It runs no more of them once that is `tooMuch`. */
export async function lossOf(overlay: Overlay, track: Track, tooMuch: (loss: number) => boolean): Promise<number> {
  const entries = track.passing.map((task): [Overlay, PinnedTask] => [overlay, task]);
  return -sum(await track.gains(entries, (gains) => tooMuch(-sum(gains))));
}
