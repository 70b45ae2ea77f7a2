import { mean, sum } from "simple-statistics";
import { seededRandom } from "../../src/domain/random.ts";
import type { GateResult, GateSetupInput, GateTrial } from "../../src/domain/verdict.ts";
import { openGate } from "../../src/gate/gate.ts";
import type { Rule } from "./rivals.ts";
import { GAINS, type Setting, TRAPS, worldOf } from "./worlds.ts";

export const WORLDS = { ...TRAPS, ...GAINS };
export type Name = keyof typeof WORLDS;

/** Means over many tests. */
export interface Outcome {
  promoted: number;
  trials: number;
  /** In trial durations. */
  time: number;
}
export type Outcomes = (name: Name) => Outcome;

const TARGETS: Name[] = ["15 points, on every task", "15 points, on a few tasks"];
/** What a proposer is assumed to hand the gate. */
const STREAM: [Name, number][] = [
  ["no change", 0.45],
  ["10 points worse", 0.2],
  ["fixes some, breaks as many", 0.1],
  ...TARGETS.map((name): [Name, number] => [name, 0.125]),
];

/** The gate, with every worker kept as busy as it allows. */
export const evolveWith =
  (terms: Pick<GateSetupInput, "aim" | "policy">): Rule =>
  (world, seed) => {
    const gate = openGate({ tasks: world.tasks, seed, ...terms });
    const running: { trial: GateTrial; result: GateResult; faulted: boolean; ends: number }[] = [];
    world.time = 0;
    while (!gate.verdict()) {
      const trial = running.length < world.workers ? gate.next() : undefined;
      if (trial) {
        const { result, duration, faulted } = world.run(trial.task, trial.arm);
        running.push({ trial, result, faulted, ends: world.time + duration });
        continue;
      }
      const first = running.reduce((soonest, other) => (other.ends < soonest.ends ? other : soonest));
      running.splice(running.indexOf(first), 1);
      world.time = first.ends;
      if (first.faulted) gate.void(first.trial, "fault");
      else gate.record(first.trial, first.result);
    }
    return gate.verdict()?.decision === "promote";
  };

export const evolve = evolveWith({});

/** How a rule does in each world, measured when first asked for. */
export function measure(rule: Rule, setting: Setting, repeats: number): Outcomes {
  const known = new Map<Name, Outcome>();
  const run = (name: Name): Outcome => {
    const tests = Array.from({ length: repeats }, (_, seed) => {
      // The world's numbers must not be the gate's own, so their seeds are apart.
      const world = worldOf(WORLDS[name], setting, seededRandom(1e9 + seed));
      const promoted = Number(rule(world, seed));
      return { promoted, trials: world.trials, time: world.time ?? world.trials / world.workers };
    });
    const meanOf = (key: keyof Outcome) => mean(tests.map((test) => test[key]));
    return { promoted: meanOf("promoted"), trials: meanOf("trials"), time: meanOf("time") };
  };
  return (name) => {
    const outcome = known.get(name) ?? run(name);
    known.set(name, outcome);
    return outcome;
  };
}

export const gainsFound = (outcomes: Outcomes) => mean(TARGETS.map((name) => outcomes(name).promoted));

/** What the whole stream of candidates takes, for each true gain that is promoted. */
export function perGain(outcomes: Outcomes, spent: "trials" | "time"): number {
  const gains = STREAM.filter(([name]) => TARGETS.includes(name));
  return (
    sum(STREAM.map(([name, share]) => share * outcomes(name)[spent])) /
    sum(gains.map(([name, share]) => share * outcomes(name).promoted))
  );
}

/** A rival at the smallest setting that finds 80% of gains in these very worlds: hindsight that the gate lacks. */
export function tuned(rival: (size: number) => Rule, setting: Setting, repeats: number): Rule {
  let size = 128;
  for (let step = 64; step >= 2; step /= 2) {
    size += gainsFound(measure(rival(size), setting, repeats)) >= 0.8 ? -step : step;
  }
  return rival(gainsFound(measure(rival(size), setting, repeats)) >= 0.8 ? size : size + 2);
}
