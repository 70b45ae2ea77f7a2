import type { Leaning } from "../domain/progress.ts";
import type { MeasuredRecord } from "../domain/record.ts";
import { plural } from "../domain/words.ts";
import { canReplay, ReplayError, replayTest } from "../gate/replay.ts";
import { axisUpTo, chart, type Layer, type Point, SHARE_AXIS } from "./page/chart.ts";
import { type Content, type Markup, note } from "./page/html.ts";

/** The state of the test after so many trials. */
interface CoursePoint extends Leaning {
  trials: number;
}

const MOST_MOMENTS = 150;

/** How the evidence grew as the test went on. */
export function courseOf(record: MeasuredRecord): Content {
  const moments = momentsOf(record);
  if (!moments) return note("This version of evolve cannot replay the test's log, so it has no chart.");
  return moments.length > 0 && evidenceChart(record, moments);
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
      moments.push({ ...gate.leaning(), trials });
    });
  } catch (error) {
    if (error instanceof ReplayError) return undefined;
    throw error;
  }
  return moments;
}

function evidenceChart({ decision }: MeasuredRecord, moments: CoursePoint[]): Markup {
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
    `${Math.floor(100 * evidence)}% of what a promotion needs, after ${plural(trials, "scored trial")}.`,
    scouting && "In the shaded part the change ran alone. That can end a test early, but never counts as proof.",
    moments.slice(0, -1).some((moment) => moment.evidence >= 1 && moment.phase !== "done") &&
      "After the line reached the top, further pairs checked for regressions.",
  ];
  return chart({
    title: "Evidence for promotion",
    caption: caption.filter(Boolean).join(" "),
    x: axisUpTo(trials, 1, (count) => (count ? count.toLocaleString("en") : "0 trials")),
    y: SHARE_AXIS,
    layers,
  });
}
