import { relative } from "node:path";
import { messageOf, UserError } from "../domain/errors.ts";
import type { Generation } from "../domain/generation.ts";
import type { Host, Project } from "../domain/project.ts";
import { some } from "../domain/words.ts";
import { readStandings } from "../loop/standing.ts";
import { type Concluded, isConcluded } from "../report/subject.ts";
import { refreshReports, writeGenerationReport } from "../report/write.ts";
import { layoutOf } from "../store/layout.ts";

/** The paths of what was written. */
interface ReportFiles {
  report?: string;
  summary?: string;
  lineage?: string;
  /** Why the newest generation's report could not be written. */
  problem?: string;
}

/**
 * Writes the lineage again from what is stored, and the report of the numbered generation, or else of the newest that
 * has a verdict. Other reports are written again if they are out of date. The transcripts of `task` are embedded first. It runs no trial.
 */
export async function report(project: Project, host: Host, number?: string, task?: string): Promise<ReportFiles> {
  const standings = await readStandings(project, host);
  const all = [...standings.lineage.history.values()];
  const write = (generation: Concluded) => writeGenerationReport(generation, standings, task);
  const newest = all.findLast(isConcluded);
  // One damaged folder must not keep the lineage from a reader who did not ask for that folder.
  const written = number
    ? await write(numbered(all, number))
    : newest && (await write(newest).catch((error: unknown) => ({ problem: messageOf(error) })));
  await refreshReports(standings);
  return { ...written, lineage: layoutOf(project.home).lineage };
}

export function describeReport({ report, summary, lineage, problem }: ReportFiles, cwd: string): string {
  const lines = Object.entries({ Report: report, Summary: summary, Lineage: lineage }).flatMap(([name, file]) =>
    file ? `${name.padEnd(9)}${relative(cwd, file)}` : [],
  );
  return [...(problem ? [`The newest generation's report was not written: ${problem}`] : []), ...lines].join("\n");
}

export function numbered(all: Generation[], number: string): Concluded {
  const generation = all.find(({ id }) => Number(id) === Number(number));
  if (!generation) {
    const ids = all.map(({ id }) => id).reverse();
    const hint = ids.length > 0 ? `Give one of ${some(ids)}.` : "None has run in this project yet.";
    throw new UserError({ code: "no-such-report", message: `There is no generation ${number}.`, hint });
  }
  if (isConcluded(generation)) return generation;
  throw new UserError({
    code: "no-verdict",
    message: `Generation ${generation.id} has no verdict yet.`,
    hint: "`evolve status` shows whether it is running. If not, `evolve run` resumes it.",
  });
}
