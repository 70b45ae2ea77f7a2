import { messageOf } from "../domain/errors.ts";
import type { Generation } from "../domain/generation.ts";
import type { Host } from "../domain/project.ts";
import { ageInDays } from "../domain/time.ts";
import { currentFilesOf, currentSetupOf } from "../loop/current-setup.ts";
import { resumptionOf } from "../loop/resume.ts";
import type { CurrentSetup } from "../promotion/bindings.ts";
import { expiryOf, isFresh, type Lineage, pathThrough, undecidedIn } from "../promotion/lineage.ts";
import { refusalOf } from "../promotion/plan.ts";
import { generationFiles, readTest } from "../store/generations.ts";
import { openSandboxed } from "../trial/sandboxed.ts";

type Brief = ReturnType<typeof briefOf>;

export interface OpenWork {
  /** Promotions that await review and that apply would accept, oldest first. */
  pending: (Brief & { record: string; expiresAt: string; daysLeft: number })[];
  /** Generations that the next run will resume. */
  unfinished: string[];
  /** Promotions that apply would refuse, each with its `record`, and unfinished generations that cannot go on. */
  blocked: (Brief & { record?: string; reason: string })[];
}

/** What has expired is listed while it is among this many newest generations. */
export const LATEST = 5;

/** It asks the code that apply and a run ask, so that it agrees with them. */
export async function openWork(lineage: Lineage, host: Host): Promise<OpenWork> {
  const all = [...lineage.history.values()];
  const undecided = undecidedIn(lineage);
  const open = all.filter((one) => undecided.includes(one) || !one.outcome?.closed);
  const recent = open.filter((one) => isFresh(one, lineage) || all.slice(-LATEST).includes(one));
  const work: OpenWork = { pending: [], unfinished: [], blocked: [] };
  if (recent.length === 0) return work;

  const presentFor = await presents(lineage, host);
  for (const generation of recent) {
    const { id, outcome } = generation;
    const record = outcome?.closed ? generationFiles(lineage.project.home, id).record : undefined;
    const reason = await presentFor(generation)
      .then(async (current) =>
        record
          ? (await refusalOf(id, lineage, current))?.reason
          : (await resumptionOf(generation, lineage, current)).objection,
      )
      .catch(messageOf);
    if (reason) work.blocked.push({ ...briefOf(generation), record, reason });
    else if (record) work.pending.push({ ...briefOf(generation), record, ...lifeOf(generation, lineage) });
    else work.unfinished.push(id);
  }
  return work;
}

export const briefOf = ({ id, candidate, simulated }: Generation) => ({ id, idea: candidate?.idea, simulated });

/** Status never runs the agent outside a sandbox, so there it takes the agent's version to be unchanged. */
async function presents({ project }: Lineage, host: Host): Promise<(generation: Generation) => Promise<CurrentSetup>> {
  const sandboxed = await openSandboxed(project, host).catch(() => undefined);
  return async (generation) => {
    const unsandboxed = (await readTest(project.home, generation))?.tasks.some(({ sandbox }) => sandbox === "none");
    return sandboxed && !unsandboxed ? currentSetupOf(sandboxed) : currentFilesOf(project, host);
  };
}

/** A record is of no use once an ancestor that it carries has expired. */
function lifeOf(generation: Generation, lineage: Lineage) {
  const carried = pathThrough(generation.ancestors, lineage).ancestors.flatMap(
    ({ id }) => lineage.history.get(id) ?? [],
  );
  const [expiresAt = ""] = [...carried, generation].map((one) => expiryOf(one, lineage)).sort();
  return { expiresAt, daysLeft: Math.floor(-ageInDays(expiresAt, new Date())) };
}
