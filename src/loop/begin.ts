import { type Arm, armDigest } from "../domain/arm.ts";
import { digestOfJson } from "../domain/digest.ts";
import { type Generation, generationSchema, stampOf } from "../domain/generation.ts";
import { isSameScope, laidTargets } from "../domain/skill-scope.ts";
import { offeredNow } from "../promotion/decisions.ts";
import type { Path } from "../promotion/lineage.ts";
import type { TrialServices } from "../runner/services.ts";
import { type GenerationFiles, generationFiles, nextGenerationId, writeBase } from "../store/generations.ts";
import { beginJob, type JobLog, withJobLog } from "../store/job-log.ts";
import { shortId } from "../store/run.ts";
import type { RunContext } from "./context.ts";
import type { Offer } from "./handwritten.ts";
import { resumptionOf } from "./resume.ts";

/** A generation whose log is open, with the targets that it works on. */
export interface OpenGeneration extends Path {
  log: JobLog<Generation>;
  files: GenerationFiles;
  /** The incumbent under the agent. */
  arm: Arm;
}

/** Opens the generation that was left unfinished, or else a new one on `start`. */
export async function withGeneration<Result>(
  loop: RunContext,
  { unfinished, start, isProposed }: { unfinished?: Path & { id: string }; start: Path; isProposed: boolean },
  work: (open: OpenGeneration) => Promise<Result>,
): Promise<Result> {
  const { project, armOf, onEvent } = loop.services;
  const { id, incumbent, ancestors } = unfinished ?? {
    ...start,
    id: await newGeneration(loop.services, start, isProposed),
  };
  onEvent({ type: "stage", generation: id, name: unfinished ? "resuming" : "starting" });
  const files = generationFiles(project.home, id);
  return withJobLog(files.folder, generationSchema, async (log) => {
    // Its record need not carry the ancestors that have been applied meanwhile.
    if (unfinished) await log.note({ id, ancestors: ancestors.map((ancestor) => ancestor.id) });
    return work({ log, files, incumbent, ancestors, arm: await armOf("incumbent", incumbent.targets) });
  });
}

/** Once the run has a promotion, only what builds on it can go on: anything else would drop that promotion. */
export async function unfinishedGeneration(
  loop: RunContext,
  promoted: Path,
  handwritten?: Offer,
): Promise<(Path & { id: string }) | undefined> {
  const { services, tree, history } = loop;
  const last = promoted.ancestors.at(-1);
  const fits = ({ candidate, proposer, incumbent, ancestors }: Generation): boolean => {
    if (!handwritten) return Boolean(candidate ?? proposer) && (!last || ancestors.includes(last.id));
    if (candidate) return candidate.overlay === digestOfJson(handwritten.overlay);
    return !proposer && incumbent === digestOfJson(tree.targets);
  };
  const newest = [...history.keys()].at(-1);

  for (const generation of [...history.values()].filter((one) => !one.outcome?.closed && fits(one)).reverse()) {
    if (!isSameScope(generation, loop.project)) continue;
    const { ancestors, incumbent, objection } = await resumptionOf(generation, loop, loop.current);
    if (handwritten && ancestors.length > 0) continue;
    if (!objection) return { id: generation.id, ancestors, incumbent };
    if (generation.id === newest) {
      services.onEvent({
        type: "note",
        text: `Generation ${generation.id} is unfinished, and cannot be resumed. ${objection}`,
      });
    }
  }
  return undefined;
}

async function newGeneration(
  { project, host, armOf, simulated }: Pick<TrialServices, "project" | "host" | "armOf" | "simulated">,
  { incumbent, ancestors }: Path,
  proposed: boolean,
): Promise<string> {
  const { home, config } = project;
  const id = await nextGenerationId(home);
  const proposer = proposed ? await armOf("proposer", {}, config.proposer ?? config.agent) : undefined;
  await writeBase(generationFiles(home, id), incumbent.targets);
  await beginJob<Generation>(generationFiles(home, id).folder, {
    schemaVersion: 1,
    id,
    uid: shortId(),
    startedAt: new Date().toISOString(),
    simulated,
    incumbent: digestOfJson(incumbent.targets),
    incumbentArm: armDigest({ ...(await armOf("", {})), targets: laidTargets(incumbent.targets, project.only) }),
    only: project.only,
    ancestors: ancestors.map((ancestor) => ancestor.id),
    offered: await offeredNow(project, host),
    proposer: proposer && stampOf(proposer, host.redact),
  });
  return id;
}
