import type { Arm } from "../domain/arm.ts";
import { UserError } from "../domain/errors.ts";
import type { FrozenTest, TestLine } from "../domain/generation.ts";
import type { PinnedTask } from "../domain/task.ts";
import { isScored, type TrialJob, type TrialResult } from "../domain/trial.ts";
import type { GateTrial, Verdict, VoidCause } from "../domain/verdict.ts";
import { plural } from "../domain/words.ts";
import type { Rig } from "../trial/rig.ts";
import { isUnstarted, SEVERAL_TASKS, unrunnableIn } from "../trial/unusable.ts";
import { openTestLog, type TestLog } from "./log.ts";
import { gateResultOf, type Sightings } from "./observe.ts";

/** One candidate against its incumbent. */
export interface Match {
  uid: string;
  test: FrozenTest;
  arms: Record<GateTrial["arm"], Arm>;
  tasks: PinnedTask[];
  /** The test's trials.jsonl. A test that has one carries on from it. */
  file: string;
  sightings: Sightings;
}

/** Runs the trials that the gate asks for, until it has a verdict or the budget is spent. */
export async function benchmark(rig: Rig, match: Match): Promise<{ verdict: Verdict; lines: TestLine[] }> {
  const log = await openTestLog(match.file, match.test);
  rig.supervisor.watchChecks([match.arms.incumbent, match.arms.candidate]);
  const tasks = new Map(match.tasks.map((task) => [task.id, task]));
  const jobOf = ({ id, task, arm }: GateTrial): TrialJob =>
    rig.jobOf(`${match.uid}-test-${id}`, tasks.get(task) as PinnedTask, match.arms[arm]);
  const report = (trial: GateTrial, result: TrialResult | undefined): Promise<void> => {
    const { gate } = log;
    if (result && isScored(result)) gate.record(trial, gateResultOf(result, gate.setup.policy, match.sightings));
    else gate.void(trial, voidCauseOf(result));
    rig.onEvent({ type: "leaning", leaning: gate.leaning(), moreTrials: gate.moreTrials() });
    return log.save(result && { id: trial.id, result });
  };
  // Scouting runs the candidate alone. Only the incumbent can show whether a check that did not run is its doing.
  const tried = new Set<string>();
  const tryIncumbent = async (trial: GateTrial, result: TrialResult): Promise<void> => {
    if (!isScored(result) || !unrunnableIn(result) || tried.has(trial.task) || tried.size >= SEVERAL_TASKS) return;
    tried.add(trial.task);
    const job = jobOf({ ...trial, arm: "incumbent" });
    if (!rig.supervisor.shortfall(1)) await Promise.all(rig.supervisor.start([{ ...job, id: `${job.id}-incumbent` }]));
  };
  try {
    // Half of a pair is never matched with a trial from hours later: its other half is missing, so the pair is void.
    const recovered = await Promise.all(
      log.gate.inFlight().map(async (trial) => {
        const result = await rig.supervisor.recover(jobOf(trial));
        await report(trial, result);
        return result;
      }),
    );
    const cut = recovered.filter((result) => !result || !isScored(result)).length;
    if (cut > 0)
      rig.onEvent({ type: "note", text: `Interrupted, and charged but not scored: ${plural(cut, "trial")}.` });
    await drive(rig, log, jobOf, async (trial, result) => {
      if (trial.pair === undefined) await tryIncumbent(trial, result);
      await report(trial, result);
    });
    return { verdict: log.gate.verdict() ?? log.gate.standing(), lines: log.lines };
  } catch (error) {
    // Otherwise each new attempt would add ties at 0, until they made a verdict.
    if (error instanceof UserError && error.code === "unrunnable-checks") await log.rewind();
    throw error;
  } finally {
    await log.close();
  }
}

/** A bad key, or a provider that never replied, hides no result and must not close the test. The supervisor stops the run. */
function voidCauseOf(result: TrialResult | undefined): VoidCause {
  if (result?.outcome.kind !== "fault") return "interrupted";
  if (isUnstarted(result)) return "unstarted";
  return result.outcome.cause === "key" || result.outcome.beforeAgent ? "interrupted" : "fault";
}

async function drive(
  { supervisor }: Rig,
  log: TestLog,
  jobOf: (trial: GateTrial) => TrialJob,
  report: (trial: GateTrial, result: TrialResult) => Promise<void>,
): Promise<void> {
  const { gate } = log;
  const running = new Map<number, { cancel: AbortController; ended: Promise<[GateTrial, TrialResult]> }>();
  for (;;) {
    while (running.size < supervisor.slots && !supervisor.shortfall(2)) {
      const first = gate.next();
      if (!first) break;
      const trials = [first, ...(first.pair === undefined ? [] : [gate.next() as GateTrial])];
      await log.save();
      const cancel = new AbortController();
      const results = supervisor.start(trials.map(jobOf), cancel.signal);
      for (const [index, trial] of trials.entries()) {
        const ended = (results[index] as Promise<TrialResult>).then((result): [GateTrial, TrialResult] => [
          trial,
          result,
        ]);
        // Only the first failure is awaited; the rest repeat it.
        ended.catch(() => {});
        running.set(trial.id, { cancel, ended });
      }
    }
    if (running.size === 0) return;

    const first = await Promise.race([supervisor.resized(), ...[...running.values()].map(({ ended }) => ended)]);
    if (!first) continue;
    const [trial, result] = first;
    running.delete(trial.id);
    await report(trial, result);
    const wanted = new Set(gate.inFlight().map(({ id }) => id));
    for (const [id, { cancel }] of running) if (!wanted.has(id)) cancel.abort();
  }
}
