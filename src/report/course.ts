import type { Leaning } from "../domain/progress.ts";
import type { MeasuredRecord } from "../domain/record.ts";
import type { Interval } from "../domain/verdict.ts";
import { plural, points } from "../domain/words.ts";
import { canReplay, ReplayError, replayTest } from "../gate/replay.ts";
import { type Axis, axisUpTo, chart, type Layer, type Point, SHARE_AXIS } from "./page/chart.ts";
import { type Content, html, type Markup, note } from "./page/html.ts";
import { percent } from "./words.ts";

/** The state of the test after so many trials. */
interface CoursePoint extends Omit<Leaning, "gain"> {
  trials: number;
  gain?: Interval;
}

const MOST_MOMENTS = 150;
const GAIN_AXIS: Axis = { from: -1, to: 1, ticks: [-1, -0.5, 0, 0.5, 1], label: (gain) => (gain ? points(gain) : "0") };

/** How the evidence and the gain moved as the test went on. */
export function courseOf(record: MeasuredRecord): Content {
  const moments = momentsOf(record);
  if (!moments) return note("This version of the gate cannot replay the test's log, so its course is not drawn.");
  const last = moments.at(-1);
  if (!last) return false;
  const x = axisUpTo(last.trials, 1, (trials) => (trials ? trials.toLocaleString("en") : "0 trials"));
  return html`<div class="charts">${evidenceChart(record, moments, x)}${gainChart(record, moments, x)}</div>`;
}

function momentsOf({ test, log }: MeasuredRecord): CoursePoint[] | undefined {
  if (!canReplay(test.gateVersion)) return undefined;
  const all = log.filter(({ type }) => type === "finished").length;
  const stride = Math.ceil(all / MOST_MOMENTS);
  const moments: CoursePoint[] = [];
  let trials = 0;
  try {
    replayTest(test, log, (gate, { type }) => {
      if (type !== "finished" || (all - ++trials) % stride !== 0) return;
      moments.push({ ...gate.leaning(), trials, gain: (gate.verdict() ?? gate.standing()).gain });
    });
  } catch (error) {
    if (error instanceof ReplayError) return undefined;
    throw error;
  }
  return moments;
}

function evidenceChart({ decision }: MeasuredRecord, moments: CoursePoint[], x: Axis): Markup {
  const tone = decision === "promote" ? "good" : "neutral";
  const course = moments.map(({ trials, evidence }): Point => [trials, Math.min(1, evidence)]);
  const [trials = 0, evidence = 0] = course.at(-1) ?? [];
  const scouting = moments.findLast(({ phase }) => phase === "scouting");
  const layers: Layer[] = [
    { kind: "rule", tone: "good", y: 1, label: "enough to promote" },
    { kind: "line", tone, points: [[0, 0], ...course] },
    { kind: "dots", tone, points: course.slice(-1), radius: 4 },
  ];
  if (scouting) layers.unshift({ kind: "shade", tone: "neutral", until: scouting.trials + 1 });
  const caption = [
    `${Math.floor(100 * evidence)}% after ${plural(trials, "scored trial")}.`,
    scouting && "In the shaded part the candidate ran alone, which can drop it and never counts as proof.",
    moments.slice(0, -1).some((moment) => moment.evidence >= 1 && moment.phase !== "done") &&
      "Once there, guards checked for regressions.",
  ];
  return chart({
    title: "Evidence for promotion",
    caption: caption.filter(Boolean).join(" "),
    x,
    y: SHARE_AXIS,
    layers,
  });
}

function gainChart({ decision, test }: MeasuredRecord, moments: CoursePoint[], x: Axis): Content {
  const tone = decision === "promote" ? "good" : "neutral";
  const along = (end: keyof Interval): Point[] =>
    moments.flatMap(({ trials, gain }) => (gain ? [[trials, gain[end]]] : []));
  if (along("estimate").length === 0) return false;
  return chart({
    title: "Gain in points",
    caption: `The band is its ${percent(1 - test.setup.policy.alpha)} interval, which holds whenever the test stops.`,
    x,
    y: GAIN_AXIS,
    layers: [
      { kind: "area", tone, points: [...along("high"), ...along("low").reverse()] },
      { kind: "rule", tone: "neutral", y: 0, label: "no change" },
      { kind: "line", tone, points: along("estimate") },
      { kind: "dots", tone, points: along("estimate").slice(-1), radius: 4 },
    ],
  });
}
