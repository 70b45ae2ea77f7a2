import { z } from "zod";
import { describeChange, describeValue, labelOf } from "./bench.ts";
import { intervalSchema } from "./verdict.ts";
import { confidenceOf } from "./verdict-words.ts";
import { plural } from "./words.ts";

/** size.json: how much a generation's candidate changes, from a number of trials that was fixed before they ran. */
export const sizeSchema = z.object({
  schemaVersion: z.literal(1),
  /** The bench that measured it. */
  bench: z.string().regex(/^\d+$/),
  tasks: z.int(),
  runs: z.int(),
  alpha: z.number(),
  /** Means for one trial: the score, and then the cost if it is known. */
  measures: z.array(
    z.object({ metric: z.string(), pairs: z.int(), before: z.number(), after: z.number(), difference: intervalSchema }),
  ),
});
export type ChangeSize = z.infer<typeof sizeSchema>;

export const describeBeforeAfter = ({ metric, before, after }: ChangeSize["measures"][number]): string =>
  `${describeValue(metric, before)} before, ${describeValue(metric, after)} after`;

export const describeMeans = (measure: ChangeSize["measures"][number]): string =>
  `Mean ${measure.metric === "usd" ? "cost" : labelOf(measure.metric)}: ${describeBeforeAfter(measure)}`;

export const describeSample = ({ tasks, runs, alpha }: ChangeSize): string =>
  `That is from a fixed sample of ${plural(tasks, "task")}, with ${plural(runs, "run")} of each. ` +
  `Ranges have ${confidenceOf(alpha)} confidence.`;

/** A sentence for each measure, and then the sample. It names no task. */
export const describeSize = (size: ChangeSize): string[] => [
  ...size.measures.map((one) => `${describeMeans(one)}, a difference of ${describeChange(one)}.`),
  describeSample(size),
];
