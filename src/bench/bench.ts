import { digestOfJson } from "../domain/digest.ts";
import type { Host, Project } from "../domain/project.ts";
import { readIncumbent } from "../store/incumbent.ts";
import { type ArmChoice, type Entrant, entrantsOf } from "./arms.ts";
import { type MeasureOptions, measure, settingsOf } from "./measure.ts";
import { writeAskedFor } from "./output.ts";
import type { BenchQuote } from "./quote.ts";
import type { BenchResult } from "./result.ts";

export interface BenchOptions extends ArmChoice, MeasureOptions {
  cwd: string;
}

/** Measures arms against a baseline, without evolving anything. */
export async function bench(project: Project, host: Host, options: BenchOptions): Promise<BenchResult | BenchQuote> {
  const incumbent = await readIncumbent(project);
  const entrants = await entrantsOf(options, { project, host, incumbent, cwd: options.cwd });
  const [baseline, candidate] = entrants as [Entrant, Entrant];
  const guardsChange = baseline.ref !== undefined && !options.arm?.length && !options.overlay?.length;
  if (!guardsChange || digestOfJson(baseline.targets) !== digestOfJson(candidate.targets)) {
    return measure(project, host, { kind: "bench", entrants }, options);
  }
  const result = unchanged(baseline.name, project, options);
  if (!options.dryRun) await writeAskedFor(result, host, options);
  return result;
}

/** A pull request that touches no target needs no key and no sandbox, and leaves nothing in the home. */
function unchanged(ref: string, project: Project, options: BenchOptions): BenchResult {
  const { alpha, margin } = settingsOf(project, options);
  return {
    ...{ schemaVersion: 1, id: "", kind: "bench", createdAt: new Date().toISOString() },
    decision: "no_regression",
    summary: `No regression. The targets are the same as in ${ref}, so no trial was run.`,
    ...{ exitCode: 0, simulated: false, runs: 0, alpha, margin, spent: { trials: 0, usd: 0 } },
    ...{ warnings: [], arms: [], verdicts: [], limits: [], scorecard: [], diagnoses: [] },
    ...{ tasks: [], cells: [], totals: [], blocks: [], trials: [] },
  };
}
