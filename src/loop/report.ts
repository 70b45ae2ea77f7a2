import { messageOf } from "../domain/errors.ts";
import type { Generation } from "../domain/generation.ts";
import type { Host, Project } from "../domain/project.ts";
import { isConcluded } from "../report/subject.ts";
import { refreshReports, writeGenerationReport } from "../report/write.ts";
import type { TrialServices } from "../runner/services.ts";
import { readStandings } from "./standing.ts";

/** The verdict is on disk by now, so a report that cannot be written is a note and no failure. */
export async function reportGeneration({ project, host, onEvent }: TrialServices, generation: Generation) {
  if (!isConcluded(generation)) return;
  try {
    const standings = await readStandings(project, host);
    await writeGenerationReport(generation, standings);
    await refreshReports(standings, generation.id);
  } catch (error) {
    const again = `\`evolve report ${generation.id}\` writes it again.`;
    onEvent({ type: "note", text: `The verdict is kept, but not its report: ${messageOf(error)}\n${again}` });
  }
}

/** Brings the reports up to date after a decision. The decision is already made, so this never fails. */
export async function updateReports(project: Project, host: Host): Promise<void> {
  try {
    const standings = await readStandings(project, host);
    // A clone that only applies a record from elsewhere has no reports.
    if (standings.lineage.history.size > 0) await refreshReports(standings);
  } catch (error) {
    host.log.warn(`The reports were not updated: ${messageOf(error)} \`evolve report\` tries again.`);
  }
}
