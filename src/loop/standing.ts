import { messageOf } from "../domain/errors.ts";
import type { Generation } from "../domain/generation.ts";
import type { Host, Project } from "../domain/project.ts";
import type { CurrentSetup } from "../promotion/bindings.ts";
import { fateOf, type Lineage, readLineage } from "../promotion/lineage.ts";
import { refusalOf } from "../promotion/plan.ts";
import type { EditStanding, PromotionStanding, Standings } from "../report/standing.ts";
import { readTest } from "../store/generations.ts";
import { openSandboxed, type SandboxedProject } from "../trial/sandboxed.ts";
import { currentFilesOf, currentSetupOf } from "./current-setup.ts";
import { stagedAfter } from "./staged.ts";

/** What has become of each promotion and each kept edit. It asks the code that apply asks, so the two agree. */
export async function readStandings(confined: Project, host: Host): Promise<Standings> {
  const lineage = await readLineage({ ...confined, only: undefined }, host);
  const setupFor = setupReader(lineage.project, host);
  const promotions = new Map<string, PromotionStanding>();
  for (const generation of lineage.history.values()) {
    const fate = fateOf(generation, lineage);
    if (fate !== "pending" && fate !== "outdated") {
      if (fate) promotions.set(generation.id, { state: fate });
      continue;
    }
    const reason = await setupFor(generation)
      .then(async (current) => (await refusalOf(generation.id, lineage, current))?.reason)
      .catch(messageOf);
    promotions.set(generation.id, reason ? { state: "blocked", reason } : { state: "pending" });
  }
  return { lineage, promotions, edits: await editStandings(lineage, promotions), redact: host.redact };
}

async function editStandings(lineage: Lineage, promotions: Standings["promotions"]): Promise<Standings["edits"]> {
  const having = (...states: PromotionStanding["state"][]): Generation[] =>
    [...lineage.history.values()].filter(({ id }) => states.some((state) => promotions.get(id)?.state === state));
  const standings = new Map<string, EditStanding>();
  for (const { id: generation, candidate } of having("pending", "applied", "blocked")) {
    for (const { id } of candidate?.edits ?? []) standings.set(id, { state: "promoted", generation });
  }
  // One damaged edit must not keep every report from being written. A run and `status` name the damage.
  const staged = await stagedAfter(lineage, having("pending")).catch(() => undefined);
  for (const { id } of staged?.edits ?? []) standings.set(id, { state: "staged" });
  for (const { id, why } of staged?.gone ?? []) standings.set(id, { state: why });
  return standings;
}

/**
 * Gives the project as it is now, to compare with a generation's test. It never runs the agent outside a sandbox, so
 * for a test that had none it takes the agent's version to be unchanged.
 */
export function setupReader(project: Project, host: Host): (generation: Generation) => Promise<CurrentSetup> {
  let opened: Promise<SandboxedProject | undefined> | undefined;
  return async (generation) => {
    const test = await readTest(project.home, generation);
    if (test?.tasks.some(({ sandbox }) => sandbox === "none")) return currentFilesOf(project, host);
    opened ??= openSandboxed(project, host).catch(() => undefined);
    const sandboxed = await opened;
    return sandboxed ? currentSetupOf(sandboxed) : currentFilesOf(project, host);
  };
}
