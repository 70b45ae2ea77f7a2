import { mean } from "simple-statistics";
import type { Policy } from "../domain/policy.ts";
import type { GateTask } from "../domain/verdict.ts";
import { beliefsFrom, mostlyWhole, pooled } from "./rates.ts";
import { Reading } from "./reading.ts";
import { type Story, storiesOf } from "./stories.ts";

/** What the incumbent's history says, worked out once for a test. */
export interface Baseline {
  /** Whether too few tasks have history for it to say how hard the corpus is. */
  thin: boolean;
  /** Every kind of candidate, on every kind of corpus that this may be. */
  stories: Story[];
  tasks: Map<GateTask, TaskBaseline>;
}

interface TaskBaseline {
  reading: Reading;
  /** The geometric mean of the costs in its history. */
  cost: number | undefined;
}

/** With less than this share of tasks, history is thin. */
const COVERAGE = 0.75;
/** The corpus may then be middling, easy or hard. If a hard one were taken for middling, every candidate would look bad. */
const CORPORA = [
  { tilt: 0, chance: 0.5 },
  { tilt: 1.8, chance: 0.25 },
  { tilt: -1.8, chance: 0.25 },
];

/** Nothing when history is not about passing and failing, or leaves no room for the target gain. */
export function baselineOf(tasks: readonly GateTask[], { scouting, targetGain }: Policy): Baseline | undefined {
  const histories = tasks.map(({ history }) => (scouting ? history : []));
  const scores = histories.flat().map(({ score }) => score);
  if (!mostlyWhole(scores.filter(Number.isInteger).length, scores.length)) return undefined;
  const thin = histories.filter(({ length }) => length > 0).length < COVERAGE * tasks.length;
  const corpora = CORPORA.filter(({ tilt }) => thin || tilt === 0).flatMap(({ tilt, chance }) => {
    const beliefs = beliefsFrom(histories, tilt);
    const kinds = storiesOf(targetGain, pooled(beliefs));
    return kinds ? [{ beliefs, kinds, chance }] : [];
  });
  if (corpora.length === 0) return undefined;

  const baselineAt = (at: number): TaskBaseline => {
    const logCosts = (histories[at] ?? []).flatMap(({ cost }) => (cost ? Math.log(cost) : []));
    return {
      reading: Reading.first(corpora.map(({ beliefs, kinds }) => ({ kinds, belief: beliefs[at] ?? [] }))),
      cost: logCosts.length > 0 ? Math.exp(mean(logCosts)) : undefined,
    };
  };
  return {
    thin,
    stories: corpora.flatMap(({ kinds, chance }) =>
      kinds.stories.map((story) => ({ ...story, weight: chance * story.weight })),
    ),
    tasks: new Map(tasks.map((task, at) => [task, baselineAt(at)])),
  };
}
