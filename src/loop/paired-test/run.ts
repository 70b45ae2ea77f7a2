import type { Arm } from "../../domain/arm.ts";
import { UserError } from "../../domain/errors.ts";
import type { FrozenTest, TestLine } from "../../domain/generation.ts";
import type { PinnedTask } from "../../domain/task.ts";
import { isScored, type TrialJob, type TrialOrigin, type TrialResult } from "../../domain/trial.ts";
import type { GateEvent, GateTrial, Verdict } from "../../domain/verdict.ts";
import { plural } from "../../domain/words.ts";
import { replayTest } from "../../gate/replay.ts";
import type { TrialServices } from "../../runner/services.ts";
import { SEVERAL_TASKS, STREAK, unrunnableIn } from "../../runner/unusable.ts";
import type { JobLog } from "../../store/job-log.ts";
import { gateResultOf, type Sightings, voidCauseOf } from "./observe.ts";

/** One candidate against its incumbent. The log holds the frozen test under `stage`, and the events to resume from. */
export interface PairedTest extends TrialOrigin {
  log: Pick<JobLog<unknown>, "tests" | "freeze" | "addLines" | "rewind">;
  arms: Record<GateTrial["arm"], Arm>;
  tasks: PinnedTask[];
  sightings: Sightings;
}

/**
 * Runs the blocks that the gate asks for, a pair or a lone scouting trial, until it has a verdict or the budget is
 * spent. The gate itself asks again for a pair that faulted, since faults count in its proof.
 */
export async function runPairedTest(
  { runner, onEvent }: Pick<TrialServices, "runner" | "onEvent">,
  test: PairedTest,
): Promise<Verdict> {
  const { log, stage, arms, sightings } = test;
  const { frozen, lines } = log.tests.get(stage) as { frozen: FrozenTest; lines: TestLine[] };
  const gate = replayTest(
    frozen,
    lines.map(({ event }) => event),
  );
  const tasks = new Map(test.tasks.map((task) => [task.id, task]));
  const jobOf = ({ id, task, arm }: GateTrial, name = `${stage}-${id}`): TrialJob =>
    runner.jobOf(test, name, tasks.get(task) as PinnedTask, arms[arm]);
  const running = new Map<number, AbortController>();
  /** The faults in this process of each pair, or of each task that is being scouted. */
  const voidsOf = new Map<number | string, number>();

  function save(trial?: GateTrial, result?: TrialResult): void {
    const at = new Date().toISOString();
    const lineOf = (event: GateEvent): TestLine => {
      const isOwn = result && event.type !== "issued" && event.id === trial?.id;
      return { schemaVersion: 1, at, event, ...(isOwn && { result }) };
    };
    log.addLines(stage, gate.log().slice(lines.length).map(lineOf));
  }

  function report(trial: GateTrial, result: TrialResult | undefined): void {
    if (result && isScored(result)) gate.record(trial, gateResultOf(result, gate.setup.policy, sightings));
    else {
      // An outage stops the run sooner than this. A pair in which only one arm is never answered would run for ever.
      const voids = (voidsOf.get(trial.pair ?? trial.task) ?? 0) + Number(result?.outcome.kind === "fault");
      voidsOf.set(trial.pair ?? trial.task, voids);
      const cause = voidCauseOf(result);
      gate.void(trial, cause === "interrupted" && voids > STREAK ? "fault" : cause);
    }
    save(trial, result);
    onEvent({ type: "leaning", leaning: gate.leaning(), moreTrials: gate.moreTrials() });
    running.delete(trial.id);
    const wanted = new Set(gate.inFlight().map(({ id }) => id));
    for (const [id, cancel] of running) if (!wanted.has(id)) cancel.abort();
  }

  // Scouting runs the candidate alone. Only the incumbent can show whether a check that did not run is its doing.
  const tried = new Set<string>();
  async function tryIncumbent(trial: GateTrial, result: TrialResult): Promise<void> {
    if (!isScored(result) || !unrunnableIn(result) || tried.has(trial.task) || tried.size >= SEVERAL_TASKS) return;
    tried.add(trial.task);
    const job = jobOf({ ...trial, arm: "incumbent" }, `${stage}-${trial.id}-incumbent`);
    if (!runner.shortfall(1)) await Promise.all(runner.start([job]));
  }

  function startBlock(): Promise<unknown> | undefined {
    const first = runner.shortfall(2) ? undefined : gate.next();
    if (!first) return undefined;
    const trials = first.pair === undefined ? [first] : [first, gate.next() as GateTrial];
    save();
    const cancel = new AbortController();
    const results = runner.start(
      trials.map((trial) => jobOf(trial)),
      cancel.signal,
    );
    const follow = async (trial: GateTrial, at: number): Promise<void> => {
      running.set(trial.id, cancel);
      const result = (await results[at]) as TrialResult;
      if (trial.pair === undefined) await tryIncumbent(trial, result);
      report(trial, result);
    };
    return Promise.all(trials.map(follow));
  }

  // Half of a pair is never matched with a trial from hours later: its other half is missing, so the pair is void.
  async function recover(trial: GateTrial): Promise<boolean> {
    const result = await runner.recover(jobOf(trial));
    report(trial, result);
    return Boolean(result && isScored(result));
  }

  runner.watchChecks([arms.incumbent, arms.candidate]);
  try {
    const cut = (await Promise.all(gate.inFlight().map(recover))).filter((scored) => !scored).length;
    if (cut > 0) onEvent({ type: "note", text: `Interrupted, and charged but not scored: ${plural(cut, "trial")}.` });
    await runner.fill(startBlock);
    return gate.verdict() ?? gate.standing();
  } catch (error) {
    // Otherwise each new attempt would add ties at 0, until they made a verdict.
    if (error instanceof UserError && error.code === "unrunnable-checks")
      await log.rewind(stage, firstUnmeasured(lines));
    throw error;
  }
}

/** The line that issues the first of the trials since the last whose checks ran. */
function firstUnmeasured(lines: TestLine[]): number {
  const measured = lines.findLastIndex(({ result }) => result && isScored(result) && !unrunnableIn(result));
  const ids = lines.slice(measured + 1).flatMap(({ event }) => (event.type === "finished" ? event.id : []));
  const first = lines.findIndex(({ event }) => event.type === "issued" && ids.includes(event.trial.id));
  return first < 0 ? lines.length : first;
}
