import { isDeepStrictEqual } from "node:util";
import type { CommandOutput } from "../cli/perform.ts";
import { numbered } from "../commands/report.ts";
import { UserError } from "../domain/errors.ts";
import { storedSpec } from "../domain/generation.ts";
import { withOverlay } from "../domain/overlay.ts";
import type { Policy } from "../domain/policy.ts";
import type { Host, Project } from "../domain/project.ts";
import { isMeasured, recordSchema } from "../domain/record.ts";
import { type ChangeSize, describeSize } from "../domain/size.ts";
import { updateReports } from "../loop/report.ts";
import { measuredOverlay } from "../report/subject.ts";
import { readJson } from "../store/documents.ts";
import { writeJson } from "../store/durable.ts";
import { generationFiles, listGenerations, readBase } from "../store/generations.ts";
import type { PlannedArm } from "./arms.ts";
import { type MeasureOptions, measure } from "./measure.ts";
import type { BenchResult } from "./result.ts";

/** The bench's metrics for each kind of cost. */
const COSTS: Record<Policy["costMetric"], string[]> = {
  usd: ["usd"],
  tokens: ["inputTokens", "outputTokens"],
  turns: ["turns"],
  time: ["seconds"],
  none: [],
};

/**
 * Measures a generation's change with a fixed number of new trials, which early stopping cannot inflate. Both texts
 * come from the generation's folder, so it gives the same answer before and after the change is applied.
 */
export async function benchGeneration(
  project: Project,
  host: Host,
  options: MeasureOptions & { generation: string },
): Promise<CommandOutput> {
  const { home, config } = project;
  const generation = numbered(await listGenerations(home), options.generation);
  const id = generation.repeats ?? generation.id;
  const files = generationFiles(home, id);
  const record = await readJson(files.record, recordSchema);
  if (!isMeasured(record)) {
    throw new UserError({
      code: "not-tested",
      message: `Generation ${id} had no test, so it has no change to measure.`,
      hint: "Give the number of a promotion, as `evolve status` shows it.",
    });
  }
  const base = await readBase(files);
  const after = withOverlay(base, await measuredOverlay(files, record));
  const arms: PlannedArm[] = [
    { name: "before", role: "baseline", targets: base, agent: config.agent },
    { name: "after", role: "candidate", targets: after, agent: config.agent },
  ];

  // The report shows the size beside the agent that was tested.
  const isSameAgent = isDeepStrictEqual(storedSpec(config.agent, host.redact), record.test.agent.spec);
  let size: ChangeSize | undefined;
  const conclude = async (result: BenchResult): Promise<BenchResult> => {
    size = isSameAgent && isFair(result, options) ? sizeOf(result, record.test.setup.policy) : undefined;
    if (size) await writeJson(files.size, size);
    return result;
  };
  const sample = { ...options, split: options.split ?? ["holdout" as const] };
  const output = await measure({ ...project, only: generation.only }, host, { kind: "bench", arms, conclude }, sample);
  if (options.dryRun) return output;
  if (size) await updateReports(project, host);
  const ending = size
    ? [...describeSize(size), `The report of generation ${id} now shows this.`]
    : [
        `The report of generation ${id} is unchanged. It takes only a finished bench of the agent that was tested, with no train tasks and no --task or --tag.`,
      ];
  return { ...output, result: { ...output.result, size }, text: [output.text, "", ...ending].join("\n") };
}

/** The change was written for the train tasks, and tasks that a person picks may be the ones that it helps. */
const isFair = ({ stopped, decision, blocks, tasks }: BenchResult, { task, tag }: MeasureOptions): boolean =>
  !stopped &&
  !task &&
  !tag &&
  decision !== "unmeasured" &&
  blocks.length > 0 &&
  tasks.every(({ split }) => split !== "train");

function sizeOf({ id, runs, alpha, blocks, cells }: BenchResult, { costMetric }: Policy): ChangeSize {
  const measures = ["score", ...COSTS[costMetric]].flatMap((name) =>
    cells
      .filter(({ arm, scope, metric }) => arm === "after" && scope.kind === "corpus" && metric === name)
      .map(({ metric, pairs, means, difference, widened = difference }) => ({
        ...{ metric, pairs, before: means.against, after: means.arm },
        difference: widened,
      })),
  );
  return { schemaVersion: 1, bench: id, tasks: new Set(blocks.map(({ task }) => task)).size, runs, alpha, measures };
}
